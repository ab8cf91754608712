// Tests chunked loops whose bodies reach spilled elements through addresses and not only by index.
#include <boost/test/data/test_case.hpp>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "views/vectors.hpp"

namespace millrace::test {
namespace {

enum class Reach : std::uint8_t {
  by_index,
  reads_from_address,
  writes_from_address,
  by_data,
  by_late_data
};

/// Sets out(i) = in(i + distance), or with `writes_from_address` out(i + distance) = in(i).
template <Reach How>
struct Shift {
  PagedVector out;
  PagedVector in;
  Index distance;

  KOKKOS_FUNCTION void operator()(Index i) const {
    if (How == Reach::by_index) out(i) = in(i + distance);
    if (How == Reach::reads_from_address) out(i) = (&in(i))[distance];
    if (How == Reach::writes_from_address) (&out(i))[distance] = in(i);
    if (How == Reach::by_data) out.data()[i] = in.data()[i + distance];
    if (How == Reach::by_late_data) (i < distance ? out(i) : out.data()[i]) = in(i);
  }
};

struct GatherFromAddress {
  PagedVector out;
  View<const double*> in;
  View<unsigned*> indices;
  KOKKOS_FUNCTION void operator()(Index i) const { out(i) = in((&indices(i))[100]); }
};

struct Target {
  double* values;
};

struct AddThroughTable {
  View<Target*> table;
  PagedVector in;
  KOKKOS_FUNCTION void operator()(Index i) const { table(0).values[i] += in(i); }
};

/// Copies `in`, and in the middle of the range reads it at a distance from an element's address.
struct ShiftInTheMiddle {
  PagedVector out;
  PagedVector in;
  Index distance;

  [[nodiscard]] KOKKOS_FUNCTION Index distance_at(Index i) const {
    return i / (in.extent_int(0) / 8) == 5 ? distance : 0;
  }
  KOKKOS_FUNCTION void operator()(Index i) const { out(i) = (&in(i))[-distance_at(i)]; }

  [[nodiscard]] bool gives_right_result() const {
    parallel_for_chunked(staged(), in.size(), *this);
    const auto host = millrace::create_mirror_view_and_copy(Kokkos::HostSpace{}, out);
    return count_wrong(in.extent_int(0), [&](Index i) {
             return host(i) == static_cast<double>(i - distance_at(i));
           }) == 0;
  }
};

/// Adds 1 to both components of each cell, but in the middle of the range it reaches the second
/// component from the address of the first.
struct AddToComponents {
  View<double**, Kokkos::LayoutRight> u;
  /// The first component that the other cells change, or 2 for none.
  int first_changed;

  [[nodiscard]] KOKKOS_FUNCTION bool is_special(Index i) const {
    return i / (u.extent_int(1) / 8) == 5 && i % 2 == 0;
  }
  KOKKOS_FUNCTION void operator()(Index i) const {
    if (first_changed == 0) u(0, i) += 1;
    if (is_special(i)) {
      (&u(0, i))[u.stride(0)] += 1;
    } else if (first_changed <= 1 || u(1, i) < 0) {
      u(1, i) += 1;
    }
  }
};

/// Passes if `work` gives the right result or is stopped by a fault, and ends the process.
void exit_unless_wrong(const std::function<bool()>& work) {
  struct sigaction on_fault{};
  on_fault.sa_flags = SA_SIGINFO;
  // A guard is reserved without any permission, unlike the target of a null or dangling pointer.
  on_fault.sa_sigaction = [](int /*signal*/, siginfo_t* fault, void* /*context*/) {
    std::_Exit(fault->si_code == SEGV_ACCERR ? EXIT_SUCCESS : EXIT_FAILURE);
  };
  sigaction(SIGSEGV, &on_fault, nullptr);
  try {
    std::_Exit(work() ? EXIT_SUCCESS : EXIT_FAILURE);
  } catch (const DeviceError& error) {
    std::_Exit(std::strstr(error.what(), "mr::lend") != nullptr ? EXIT_SUCCESS : EXIT_FAILURE);
  }
}

/// Writes rows through their addresses. Those in the last third are longer.
struct FillRows {
  PagedVector out;
  Index rows;

  [[nodiscard]] KOKKOS_FUNCTION Index first(Index row) const {
    return (3 * row) + (2 * Kokkos::max(row - (rows / 3 * 2), Index{0}));
  }
  KOKKOS_FUNCTION void operator()(Index row) const {
    double* const values = &out(first(row));
    for (Index k = first(row); k < first(row + 1); ++k)
      values[k - first(row)] = static_cast<double>(k);
  }
};

/// Sums CRS rows. It finds their bounds from an address, and copies each as a range of addresses.
struct SumRows {
  View<Index*> first;
  PagedVector values;

  KOKKOS_FUNCTION void operator()(Index row, double& sum) const {
    const Index* const bounds = &first(row);
    if (bounds[1] < bounds[0] || bounds[1] > bounds[0] + 2) Kokkos::abort("a wild bound");
    if (&values(bounds[1]) - &values(bounds[0]) > 2) Kokkos::abort("a wild distance");
    for (Index k = bounds[0]; k < bounds[1]; ++k) sum += values(k);
  }
};

struct NumberEveryOther {
  View<Index*> first;
  KOKKOS_FUNCTION void operator()(Index row) const { first(row) = 2 * row; }
};

struct SumFromAddress {
  PagedVector in;
  Index distance;
  KOKKOS_FUNCTION void operator()(Index i, double& sum) const { sum += (&in(i))[distance]; }
};

}  // namespace

struct TwoSpilledViews : OnOwnDevice {
  TwoSpilledViews() { set_device_budget(pages(24)); }

  /// Runs the loop twice, and returns whether it has streamed.
  template <Reach How>
  bool shift(Index distance) {
    const Executor exec = staged();
    for (int run = 0; run < 2; ++run)
      parallel_for_chunked(exec, size - distance, Shift<How>{out, in, distance});
    return exec.statistics().bytes_to_device > 0;
  }
  [[nodiscard]] PagedVector part(Index begin, Index end) const {
    return subview(out, std::pair(begin, end));
  }

  PagedVector in = paged_ramp("in", 48);
  PagedVector out{"out", in.size()};
  Index size = in.extent_int(0);
};

BOOST_FIXTURE_TEST_SUITE(views_through_addresses, TwoSpilledViews)

BOOST_AUTO_TEST_CASE(a_loop_that_indexes_a_distant_element_is_streamed) {
  const Index distance = size / 5;
  BOOST_TEST(shift<Reach::by_index>(distance));
  BOOST_TEST(is_line(part(0, size - distance), 1, distance));
}

BOOST_DATA_TEST_CASE(a_loop_may_read_and_write_at_any_distance_from_an_address,
                     boost::unit_test::data::make({2, 30, 1000, 100000}), divisor) {
  const Index distance = std::max<Index>(1, size / divisor);
  shift<Reach::reads_from_address>(distance);
  BOOST_TEST(is_line(part(0, size - distance), 1, distance));
  shift<Reach::writes_from_address>(distance);
  BOOST_TEST(is_line(part(distance, size), 1));

  double sum = 0;
  parallel_reduce_chunked(staged(), size - distance, SumFromAddress{in, distance}, sum);
  BOOST_TEST(2 * sum == static_cast<double>((size - distance) * (size + distance - 1)));
}

BOOST_AUTO_TEST_CASE(a_loop_that_has_streamed_may_later_reach_further_from_an_address) {
  BOOST_TEST(shift<Reach::reads_from_address>(0));
  const Index half = size / 2;
  shift<Reach::reads_from_address>(half);
  BOOST_TEST(is_line(part(0, half), 1, half));
}

BOOST_AUTO_TEST_CASE(a_loop_may_write_short_rows_of_any_length_through_their_addresses) {
  const FillRows body{out, size / 4};
  discard(out);
  parallel_for_chunked(staged(), body.rows, body);
  BOOST_TEST(is_line(part(0, body.first(body.rows)), 1));
}

BOOST_AUTO_TEST_CASE(the_search_for_pointers_gives_a_body_no_wild_bounds) {
  const Index rows = (size / 2) - 1;
  const View<Index*> first("first", rows + 1);
  Kokkos::parallel_for(rows + 1, NumberEveryOther{first});
  double sum = 0;
  parallel_reduce_chunked(staged(), rows, SumRows{first, in}, sum);
  BOOST_TEST(sum == static_cast<double>(rows * ((2 * rows) - 1)));
}

BOOST_AUTO_TEST_CASE(a_loop_may_reach_a_neighbour_from_an_address_in_only_some_iterations) {
  BOOST_TEST((ShiftInTheMiddle{out, in, 8}.gives_right_result()));
}

BOOST_AUTO_TEST_CASE(a_write_from_the_address_of_an_unpredicted_element_is_kept) {
  const AddToComponents body{View<double**, Kokkos::LayoutRight>("u", 2, size), 2};
  parallel_for_chunked(staged(), size, body);
  const auto host = millrace::create_mirror_view_and_copy(Kokkos::HostSpace{}, body.u);
  BOOST_TEST(
      count_wrong(size, [&](Index i) { return host(1, i) == (body.is_special(i) ? 1 : 0); }) == 0);
}

BOOST_AUTO_TEST_CASE(such_a_write_beside_writes_by_index_is_an_error) {
  const AddToComponents body{View<double**, Kokkos::LayoutRight>("u", 2, size), 1};
  BOOST_TEST(mentions(message_of<AccessError>([&] { parallel_for_chunked(staged(), size, body); }),
                      "mr::lend"));
}

BOOST_AUTO_TEST_CASE(a_loop_may_read_indices_from_an_address) {
  const View<unsigned*> indices("indices", size);
  millrace::deep_copy(indices, 50U);
  parallel_for_chunked(staged(), size - 100, GatherFromAddress{out, in, indices});
  BOOST_TEST(is_line(part(0, size - 100), 0, 50));
}

BOOST_AUTO_TEST_CASE(a_loop_writes_once_through_a_pointer_that_it_finds_in_a_view) {
  const Kokkos::View<double*> plain("plain", size);
  const View<Target*> table("table", 1);
  millrace::deep_copy(table, Target{plain.data()});
  parallel_for_chunked(staged(), size, AddThroughTable{table, in});
  BOOST_TEST(is_line(plain, 1));
}

BOOST_AUTO_TEST_CASE(a_loop_may_index_the_pointer_that_data_gives) {
  shift<Reach::by_data>(7);
  BOOST_TEST(is_line(part(0, size - 7), 1, 7));
}

BOOST_AUTO_TEST_CASE(a_pointer_that_a_loop_takes_only_while_it_is_streamed_is_an_error) {
  const Shift<Reach::by_late_data> body{out, in, size / 4 * 3};
  BOOST_CHECK_THROW(parallel_for_chunked(staged(), size, body), AccessError);
}

BOOST_AUTO_TEST_CASE(writes_through_a_view_that_outlived_its_loan_survive_a_discard) {
  const Kokkos::View<double*> kept = lend(out).view();
  discard(out);
  Kokkos::deep_copy(kept, 3.0);
  set_device_budget(0);
  BOOST_TEST(is_line(out, 0, 3));
}

BOOST_AUTO_TEST_CASE(writes_to_a_view_that_a_host_body_holds_by_reference_survive_a_discard) {
  if (!detail::runs_on_host<Space>) return;
  const Executor exec = staged();
  discard(in);
  Kokkos::parallel_for(Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, size),
                       [this](Index i) { in(i) = 3; });
  ScaleInto{out, in, 2}.run();
  BOOST_TEST(is_line(out, 0, 6));
}

BOOST_AUTO_TEST_SUITE_END()

// A fault leaves the device unusable, so each of these needs a process of its own.
BOOST_FIXTURE_TEST_CASE(an_address_that_leaves_its_buffer_gives_no_wrong_element, TwoSpilledViews,
                        *boost::unit_test::disabled()) {
  exit_unless_wrong([&] { return ShiftInTheMiddle{out, in, pages(1) / 16}.gives_right_result(); });
}

BOOST_FIXTURE_TEST_CASE(an_address_in_a_resident_component_loses_no_write_to_a_spilled_one,
                        OnOwnDevice, *boost::unit_test::disabled()) {
  set_device_budget(pages(80));
  const Index size = pages(64) / 8;
  const AddToComponents body{View<double**, Kokkos::LayoutRight>("u", 2, size), 0};
  exit_unless_wrong([&] {
    parallel_for_chunked(staged(), size, body);
    return is_line(subview(body.u, 1, Kokkos::ALL), 0, 1);
  });
}

}  // namespace millrace::test
