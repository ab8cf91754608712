// Tests that the sparse solver refuses wrong input with a clear error, and changes nothing.
#include <cctype>

#include "solvers/sparse/support/checks.hpp"

namespace millrace::sparse::test {
namespace {

/// The message that refuses `a`. It must be the same for a resident and for a streamed matrix.
std::string refusal_of(const Crs& a, Types types = Types::double_i32_i32) {
  std::string message =
      message_of<ArgumentError>([&] { const AnySolver solver(a, {}, {}, {.types = types}); });
  const Form streamed{.types = types,
                      .matrix_on_host = true,
                      .staging = Staging::always,
                      .memory_limit = a.bytes() / 2};
  BOOST_TEST(message_of<ArgumentError>([&] { const AnySolver solver(a, jacobi, {}, streamed); }) ==
             message);
  return message;
}

std::string refusal_of(const Relaxation& relaxation, const SetUp& set_up = {}) {
  return message_of<ArgumentError>([&] { const AnySolver solver(mesh(3, 3), relaxation, set_up); });
}

/// Whether the message names exactly this row, so that "row 35" does not pass for "row 3".
Verdict names_row(const std::string& message, Index row) {
  const std::string name = "row " + std::to_string(row);
  Verdict verdict = mentions(message, name);
  if (!verdict) return verdict;
  verdict = std::isdigit(message[message.find(name) + name.size()]) == 0;
  return verdict;
}

Crs large_mesh() { return mesh(200, 5); }

}  // namespace

BOOST_AUTO_TEST_SUITE(sparse_refusals)

struct ReadySolver {
  Crs a = mesh(4, 5, 1);
  AnySolver solver{a, gauss_seidel};
  Values b = random_values(a.rows());
  Values expected = solver.advanced(b, b, 2);

  /// `call` gets a copy of `start`, which must stay as it is, as must the solver.
  std::string refusal(const Values& start, const std::function<void(Values&)>& call) {
    Values x = start;
    std::string message = message_of<ArgumentError>([&] { call(x); });
    BOOST_TEST(same_bits(x, start));
    BOOST_TEST(same_bits(solver.advanced(b, b, 2), expected));
    return message;
  }
};

BOOST_AUTO_TEST_CASE(a_matrix_must_be_square) {
  Crs a = large_mesh();
  for (const Index columns : {999, 1001}) {
    a.columns = columns;
    BOOST_TEST(mentions(refusal_of(a), "square"));
    BOOST_TEST(mentions(refusal_of(a), std::to_string(columns)));
  }
}

BOOST_AUTO_TEST_CASE(a_missing_or_zero_diagonal_is_named_by_its_row) {
  const Crs good = large_mesh();
  for (const Index row : {0, 3, 999}) {
    const auto check = [&](const Entries& entries) {
      const std::string message = refusal_of({good.rows(), entries});
      BOOST_TEST(mentions(message, "diagonal"));
      BOOST_TEST(names_row(message, row));
    };
    Entries entries = good.entries();
    entries.push_back({row, row, -4});
    check(entries);
    entries = good.entries();
    entries[good.position(row, row)].value = -0.0;
    check(entries);
    entries.erase(entries.begin() + good.position(row, row));
    check(entries);
    std::erase_if(entries, [&](const Entry& entry) { return entry.row == row; });
    check(entries);
  }
}

BOOST_AUTO_TEST_CASE(of_many_wrong_rows_the_first_is_named) {
  Crs a = large_mesh();
  for (Index row = 411; row < a.rows(); row += 7) a.values[a.position(row, row)] = 0;
  BOOST_TEST(names_row(refusal_of(a), 411));
}

BOOST_AUTO_TEST_CASE(an_entry_that_is_not_finite_is_named_by_its_row) {
  for (const Types types : {Types::double_i32_i32, Types::float_i32_u32}) {
    for (const double bad : {not_a_number, infinite, -infinite}) {
      for (const Index column : {3, 8}) {
        Crs a = large_mesh();
        a.values[a.position(3, column)] = bad;
        const std::string message = refusal_of(a, types);
        BOOST_TEST(mentions(message, "finite"));
        BOOST_TEST(names_row(message, 3));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_column_out_of_range_is_named_by_its_row) {
  const auto check = [](Index column, Types types) {
    Crs a = large_mesh();
    a.indices[a.position(3, 8)] = column;
    const std::string message = refusal_of(a, types);
    BOOST_TEST(mentions(message, "column"));
    BOOST_TEST(names_row(message, 3));
  };
  for (const Index column : {-1, 1000, std::numeric_limits<int>::max()}) {
    check(column, Types::double_i32_i32);
    check(column, Types::float_i64_u64);
  }
  // Its low 32 bits are in range.
  check((Index{1} << 32) + 8, Types::double_i64_i64);
}

BOOST_AUTO_TEST_CASE(offsets_must_not_fall_or_pass_the_end) {
  const Crs good = large_mesh();
  const auto check = [&](Index position, Index offset, Types types) {
    Crs a = good;
    a.offsets[position] = offset;
    BOOST_TEST_CONTEXT("offset " << position << " is " << offset) {
      BOOST_TEST(mentions(refusal_of(a, types), "offset"));
    }
  };
  for (const Types types : all_types) {
    check(4, good.offsets[3] - 1, types);
    check(0, -1, types);
    check(4, -1, types);
    check(4, 2'000'000'000, types);
    check(good.rows(), good.offsets.back() + 1, types);
  }
  check(4, (Index{1} << 32) + good.offsets[4], Types::double_i32_u64);
}

BOOST_AUTO_TEST_CASE(there_must_be_a_value_for_each_entry) {
  Crs a = large_mesh();
  a.values.pop_back();
  BOOST_TEST(mentions(refusal_of(a), "millrace: "));
}

BOOST_AUTO_TEST_CASE(omega_must_lie_between_0_and_2_and_gauss_seidel_has_none) {
  for (const Method method : {Method::jacobi, Method::sor}) {
    for (const double omega : {0.0, -1.0, 2.0, infinite, not_a_number}) {
      BOOST_TEST(mentions(refusal_of({.method = method, .omega = omega}), "omega"));
    }
  }
  BOOST_TEST(mentions(refusal_of({.method = Method::gauss_seidel, .omega = 1.5}), "omega"));
}

BOOST_AUTO_TEST_CASE(the_numbers_of_a_set_up_must_not_be_negative) {
  BOOST_TEST(mentions(refusal_of(jacobi, {.tile_rows = -1}), "tile_rows"));
  BOOST_TEST(mentions(refusal_of(jacobi, {.sweeps_per_pass = -1}), "sweeps_per_pass"));
}

BOOST_FIXTURE_TEST_CASE(the_options_of_a_call_must_be_in_range, ReadySolver) {
  const auto with = [&](const SolveOptions& options) {
    return refusal(b, [&](Values& x) { solver.solve(b, x, options); });
  };
  BOOST_TEST(mentions(with({.tolerance = not_a_number}), "tolerance"));
  BOOST_TEST(mentions(with({.schedule = Schedule::async_tiled, .chunk = -1}), "chunk"));
  BOOST_TEST(mentions(with({.max_sweeps = -1}), "max_sweeps"));
  BOOST_TEST(mentions(refusal(b, [&](Values& x) { solver.advance(b, x, -1); }), "sweeps"));
  BOOST_TEST(mentions(refusal(b, [&](Values& y) { solver.apply(b, y, -1); }), "sweeps"));
}

BOOST_FIXTURE_TEST_CASE(vectors_must_have_the_size_of_the_matrix, ReadySolver) {
  for (const Index size : {0, 19, 21}) {
    const Values odd = random_values(size);
    const auto check = [&](const Values& right_side, const Values& start) {
      for (const std::string& message :
           {refusal(start, [&](Values& x) { solver.solve(right_side, x); }),
            refusal(start, [&](Values& x) { solver.advance(right_side, x, 1); }),
            refusal(start, [&](Values& y) { solver.apply(right_side, y); })}) {
        BOOST_TEST(mentions(message, std::to_string(size)));
        BOOST_TEST(mentions(message, "20"));
      }
    };
    check(odd, b);
    check(b, odd);
  }
}

BOOST_FIXTURE_TEST_CASE(b_and_x_must_not_share_memory, ReadySolver) {
  for (const Place place : {Place::device, Place::host, Place::strided_on_device}) {
    AnySolver other(a, jacobi, {}, {.x = place});
    for (const Index size : {20, 21, 39}) {
      const Values memory = random_values(size);
      BOOST_TEST(mentions(refusal(memory, [&](Values& x) { other.solve_within(x); }), "share"));
      BOOST_TEST(
          mentions(refusal(memory, [&](Values& x) { other.advance_within(x, 1); }), "share"));
    }
  }
}

BOOST_FIXTURE_TEST_CASE(a_solve_needs_finite_vectors, ReadySolver) {
  for_each_of(all_schedules, [&](Schedule schedule) {
    for (const Measure measure : {Measure::relative_residual, Measure::largest_change}) {
      for (const double bad : {not_a_number, -infinite}) {
        Values wrong = b;
        wrong[13] = bad;
        const SolveOptions options{.measure = measure, .schedule = schedule};
        BOOST_TEST(
            mentions(refusal(b, [&](Values& x) { solver.solve(wrong, x, options); }), "finite"));
        BOOST_TEST(
            mentions(refusal(wrong, [&](Values& x) { solver.solve(b, x, options); }), "finite"));
      }
    }
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::sparse::test
