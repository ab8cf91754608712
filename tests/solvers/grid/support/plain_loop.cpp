// Makes random grid problems, sweeps them with a serial loop, and compares a solver's results.
#include "solvers/grid/support/plain_loop.hpp"

#include <bit>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numeric>
#include <sstream>

namespace millrace::test::solvers {
namespace {

Index count_of(const Triple& extents) { return extents[0] * extents[1] * extents[2]; }
Triple dense_strides(const Triple& extents) { return {extents[1] * extents[2], extents[2], 1}; }

const Sides& sides_of(const Borders& borders, int d) {
  return borders.dimensions[borders.dimensions.size() == 1 ? 0 : d];
}

struct Neighbour {
  Index offset;
  int weight;
};

std::vector<Neighbour> neighbours_of(const Trial& trial) {
  const StencilKind& kind = trial.kind;
  const Triple strides = dense_strides(trial.extents);
  const auto reach = [&](int d) { return d < kind.rank ? kind.radius : 0; };
  std::vector<Neighbour> neighbours;
  int number = 0;
  for (int k = -reach(2); k <= reach(2); ++k) {
    for (int j = -reach(1); j <= reach(1); ++j) {
      for (int i = -reach(0); i <= reach(0); ++i, ++number) {
        if (!kind.is_box && (i * j != 0 || j * k != 0 || i * k != 0)) continue;
        neighbours.push_back({(i * strides[0]) + (j * strides[1]) + k, 9 + (7 * number % 29)});
      }
    }
  }
  return neighbours;
}

template <class Visit>
void for_unknowns(const Trial& trial, const Visit& visit) {
  const auto rim = [&](int d) { return d < trial.kind.rank ? trial.kind.radius : 0; };
  const auto [ni, nj, nk] = trial.extents;
  for (Index i = rim(0); i < ni - rim(0); ++i) {
    for (Index j = rim(1); j < nj - rim(1); ++j) {
      for (Index k = rim(2); k < nk - rim(2); ++k) visit((((i * nj) + j) * nk) + k, i, j, k);
    }
  }
}

template <class T>
std::vector<double> loop_in(const Trial& trial, Index sweeps) {
  const StencilKind& kind = trial.kind;
  const auto original = originals(trial.extents, kind.rank, kind.radius, trial.grid.borders);
  const auto neighbours = neighbours_of(trial);
  const bool in_place = kind.ordering == Ordering::natural;
  const int colours = kind.ordering == Ordering::red_black ? 2 : 1;
  std::vector<T> u(trial.field.begin(), trial.field.end());
  std::vector<T> old;
  const auto fill_borders = [&] {
    for (std::size_t cell = 0; cell < u.size(); ++cell) u[cell] = u[original[cell]];
  };
  for (Index level = 0; level < sweeps * colours; ++level) {
    fill_borders();
    old = u;
    for_unknowns(trial, [&](Index cell, Index i, Index j, Index k) {
      if ((i + j + k + level) % colours != 0) return;
      T sum = 0;
      for (const auto [offset, weight] : neighbours) {
        T value = in_place ? u[original[cell + offset]] : old[cell + offset];
        if (kind.has_arrays) value *= static_cast<T>(trial.coefficient[cell + offset]);
        sum += static_cast<T>(weight) * value;
      }
      const T source = kind.has_arrays ? static_cast<T>(trial.source[cell])
                                       : static_cast<T>((i + (3 * j) + (5 * k)) % 8) / 64;
      u[cell] = (static_cast<T>(trial.scale) * sum) + source;
    });
  }
  fill_borders();
  return {u.begin(), u.end()};
}

/// A large grid has several of a GPU's tiles, with some that touch no border.
Index random_unknowns(Random& random, const StencilKind& kind, int from_fastest, Size size) {
  if (size == Size::large) {
    constexpr std::array<Triple, 3> sides{{{3000}, {420, 200}, {190, 100, 40}}};
    return sides.at(kind.rank - 1).at(from_fastest) + random.between(0, 3);
  }
  if (size == Size::thin) return random.between(1, kind.rank == 3 ? 6 : 24);
  constexpr Triple longest = is_fast_build ? Triple{1500, 150, 36} : Triple{300, 40, 12};
  if (random.one_in(4)) return random.between(1, kind.radius + 1);
  return random.between(1, random.one_in(2) ? 12 : longest.at(kind.rank - 1));
}

Sides random_sides(Random& random) {
  if (random.one_in(3)) return Border::periodic;
  return {random.pick({Border::fixed, Border::reflecting}),
          random.pick({Border::fixed, Border::reflecting})};
}

void fill(Random& random, Trial& trial) {
  const StencilKind& kind = trial.kind;
  const Index cells = count_of(trial.extents);
  trial.field = random_values(random, cells, -100, 100);
  if (kind.has_arrays) {
    trial.source = random_values(random, cells, -1, 1);
    trial.coefficient = random_values(random, cells, 0.8, 1);
  }
  int total = 1;
  for (const Neighbour& neighbour : neighbours_of(trial)) total += neighbour.weight;
  trial.scale = 1.0 / total;
}

void choose_call(Random& random, Trial& trial, Size size) {
  constexpr Triple most = is_fast_build ? Triple{80, 40, 11} : Triple{40, 12, 5};
  constexpr Triple past_a_pass{37, 19, 5};
  const int rank = trial.kind.rank;
  SolveOptions& options = trial.options;
  options.max_sweeps = size == Size::large ? past_a_pass.at(rank - 1) + random.between(0, 2)
                                           : random.between(0, most.at(rank - 1));
  trial.solves = size != Size::large && random.one_in(2);
  options.tolerance = 0;
  options.schedule = random.pick({Schedule::plain, Schedule::tiled, Schedule::tiled_norec});
  options.measure = random.pick({Measure::relative_residual, Measure::residual,
                                 Measure::largest_change, Measure::summed_change});
  options.chunk = random.one_in(2) ? 0 : random.between(1, 12);
}

}  // namespace

void place(Random& random, Trial& trial) {
  const int rank = trial.kind.rank;
  std::array<int, 3> fastest_first{0, 1, 2};
  if (!trial.kind.is_left) std::reverse(fastest_first.begin(), fastest_first.begin() + rank);
  trial.is_strided = !trial.kind.is_left && random.one_in(3);
  const bool is_scattered = trial.is_strided && random.one_in(2);
  if (is_scattered) random.shuffle(fastest_first.begin(), fastest_first.begin() + rank);
  Index stride = is_scattered ? random.between(1, 2) : 1;
  for (int n = 0; n < rank; ++n) {
    const int d = fastest_first.at(n);
    trial.strides.at(d) = stride;
    stride *= trial.extents.at(d) + (trial.is_strided ? random.between(0, 3) : 0);
  }
  trial.first = random.pick({0, 0, 1, 2, 3});
  trial.block_size = trial.first + stride + 8;
}

void make_asynchronous(Random& random, Trial& trial) {
  trial.scale /= 4;
  trial.solves = true;
  trial.options = {.tolerance = trial.kind.is_float ? 1e-3 : 1e-7,
                   .measure = Measure::largest_change,
                   .schedule = random.one_in(3) ? Schedule::async : Schedule::async_tiled,
                   .chunk = random.between(2, 20),
                   .max_sweeps = 1000};
}

std::vector<double> random_values(Random& random, Index count, double least, double most) {
  std::vector<double> values(count);
  for (double& value : values) {
    const double share = std::ldexp(static_cast<double>(random.between(0, 1 << 24)), -24);
    value = static_cast<float>(least + ((most - least) * share));
  }
  return values;
}

Trial random_trial(Random& random, const StencilKind& kind, Size size, Index layers) {
  Trial trial{.kind = kind};
  const bool all_fixed = random.one_in(5);
  const bool has_tile = size != Size::large && random.one_in(2);
  trial.grid.borders.dimensions.clear();
  for (int d = 0; d < kind.rank; ++d) {
    const Index n = layers > 0 && d == kind.split_dimension()
                        ? layers
                        : random_unknowns(random, kind, kind.is_left ? d : kind.rank - 1 - d, size);
    trial.extents.at(d) = n + (2 * kind.radius);
    trial.grid.borders.dimensions.push_back(all_fixed ? Border::fixed : random_sides(random));
    if (has_tile && !random.one_in(4)) {
      trial.grid.tile.at(d) = static_cast<int>(random.between(1 + (n / 8), n + 4));
    }
  }
  if (size != Size::large && random.one_in(2)) {
    trial.grid.sweeps_per_pass = static_cast<int>(random.between(1, kind.rank == 3 ? 4 : 9));
  }
  trial.grid.check_input = !random.one_in(4);

  fill(random, trial);
  place(random, trial);
  choose_call(random, trial, size);
  trial.grid.check_reads = !kind.has_windows || random.one_in(3);
  return trial;
}

Trial simple_trial(const StencilKind& kind, const Triple& unknowns, const Borders& borders) {
  Trial trial{.kind = kind, .grid = {.borders = borders}};
  for (int d = 0; d < kind.rank; ++d) trial.extents.at(d) = unknowns.at(d) + (2 * kind.radius);
  Random random(0);
  fill(random, trial);
  place(random, trial);
  return trial;
}

std::string describe(const Trial& trial) {
  constexpr std::array names{"fixed", "reflecting", "periodic"};
  std::ostringstream text;
  for (int d = 0; d < trial.kind.rank; ++d) {
    const Sides& sides = sides_of(trial.grid.borders, d);
    text << "[extent " << trial.extents.at(d) << ", stride " << trial.strides.at(d) << ", tile "
         << trial.grid.tile.at(d) << ", " << names.at(static_cast<int>(sides.low)) << " to "
         << names.at(static_cast<int>(sides.high)) << "] ";
  }
  const SolveOptions& options = trial.options;
  text << "from element " << trial.first << ", " << options.max_sweeps << " sweeps, "
       << trial.grid.sweeps_per_pass << " a pass, depth " << trial.grid.depth;
  if (!trial.grid.check_input) text << ", unchecked";
  if (!trial.grid.check_reads) text << ", unchecked reads";
  if (trial.extra_halo > 0 || trial.array_extents) text << ", whole arrays";
  if (trial.placement.is_staged) text << ", staged under " << trial.placement.memory_limit;
  if (trial.placement.stalls) text << ", with stalls";
  if (trial.solves) {
    text << ", schedule " << static_cast<int>(options.schedule) << ", measure "
         << static_cast<int>(options.measure) << ", chunk " << options.chunk;
  }
  return text.str();
}

std::vector<Index> originals(const Triple& extents, int rank, int radius, const Borders& borders) {
  std::vector<Index> cells(count_of(extents));
  std::iota(cells.begin(), cells.end(), 0);
  for (int d = 0; d < rank; ++d) {
    const Index stride = dense_strides(extents).at(d);
    const Index extent = extents.at(d);
    const Index n = extent - (2 * radius);
    const auto copy_layer = [&](Index to, Index from) {
      for (Index outer = 0; outer < std::ssize(cells); outer += stride * extent) {
        std::copy_n(&cells[outer + (from * stride)], stride, &cells[outer + (to * stride)]);
      }
    };
    // Outwards, as a thin grid's outer layers repeat the inner ones of the other end.
    const Sides& sides = sides_of(borders, d);
    for (Index layer = 0; layer < radius; ++layer) {
      const Index low = radius - 1 - layer;
      const Index high = radius + n + layer;
      if (sides.low == Border::periodic) copy_layer(low, low + n);
      if (sides.high == Border::periodic) copy_layer(high, high - n);
      if (sides.low == Border::reflecting) copy_layer(low, radius + layer);
      if (sides.high == Border::reflecting) copy_layer(high, radius + n - 1 - layer);
    }
  }
  return cells;
}

std::vector<double> plain_loop(const Trial& trial, Index sweeps) {
  return trial.kind.is_float ? loop_in<float>(trial, sweeps) : loop_in<double>(trial, sweeps);
}

std::vector<double> laid_out(const Trial& trial, const std::vector<double>& field) {
  std::vector<double> memory(trial.block_size, -7777);
  const auto [si, sj, sk] = trial.strides;
  Index cell = 0;
  for (Index i = 0; i < trial.extents[0]; ++i) {
    for (Index j = 0; j < trial.extents[1]; ++j) {
      for (Index k = 0; k < trial.extents[2]; ++k) {
        memory[trial.first + (i * si) + (j * sj) + (k * sk)] = field[cell++];
      }
    }
  }
  return memory;
}

std::string difference(const std::vector<double>& found, const std::vector<double>& expected) {
  if (found.size() != expected.size()) return "the sizes differ";
  std::ostringstream text;
  text.precision(17);
  Index count = 0;
  for (std::size_t n = 0; n < found.size(); ++n) {
    if (std::bit_cast<std::uint64_t>(found[n]) == std::bit_cast<std::uint64_t>(expected[n]))
      continue;
    if (count++ == 0) text << "element " << n << " is " << found[n] << ", not " << expected[n];
  }
  if (count > 0) text << "; " << count << " of " << found.size() << " differ";
  return text.str();
}

double largest_distance(const std::vector<double>& a, const std::vector<double>& b) {
  double largest = 0;
  for (std::size_t n = 0; n < a.size(); ++n) {
    const double distance = std::abs(a[n] - b[n]);
    if (std::isnan(distance)) return distance;
    largest = std::max(largest, distance);
  }
  return largest;
}

std::ostream& operator<<(std::ostream& out, const StencilKind& kind) {
  constexpr std::array orders{"", ", red-black", ", natural order"};
  out << kind.rank << "D " << (kind.is_box ? "box" : "star") << " of radius " << kind.radius
      << orders.at(static_cast<std::size_t>(kind.ordering));
  if (kind.is_float) out << ", floats";
  if (kind.has_arrays) out << (kind.has_windows ? ", windows" : ", Views");
  return out << (kind.is_left ? ", LayoutLeft" : "");
}

SolveReport call(AnySolver& solver, const Trial& trial) {
  if (trial.solves) return solver.solve(trial.options);
  solver.advance(trial.options.max_sweeps);
  SolveReport report;
  report.sweeps = trial.options.max_sweeps;
  return report;
}

Outcome perform(const Stencil& stencil, const Trial& trial) {
  Outcome outcome;
  outcome.memory = laid_out(trial, trial.field);
  stencil.with_solver(trial, outcome.memory, [&](AnySolver& solver) {
    outcome.plan = solver.plan(planned_schedule(trial));
    outcome.report = call(solver, trial);
    outcome.statistics = solver.statistics();
  });
  return outcome;
}

std::vector<double> expected_field(const Trial& trial, Index sweeps) {
  return plain_loop(trial, is_exact(trial.options.schedule) ? sweeps : 16);
}

std::string mismatch(const Trial& trial, const Outcome& outcome, const std::vector<double>& field) {
  const SolveReport& report = outcome.report;
  if (report.fell_back) return "it fell back";
  // A measure of exactly 0 may end a solve before its limit.
  if (!report.converged() &&
      (report.status != Status::limit || report.sweeps != trial.options.max_sweeps)) {
    return "it ended as " + std::string(to_string(report.status)) + " at sweep " +
           std::to_string(report.sweeps);
  }
  const std::vector<double> expected = laid_out(trial, field);
  if (is_exact(trial.options.schedule)) return difference(outcome.memory, expected);
  const double error = largest_distance(outcome.memory, expected);
  return error <= 2 * trial.options.tolerance ? "" : "it is off by " + std::to_string(error);
}

std::string measure_mismatch(const Stencil& stencil, Trial trial, const SolveReport& report) {
  if (!trial.solves || !is_exact(trial.options.schedule) || report.history.empty()) return "";
  trial.placement = {};
  trial.grid.ranks = {};
  trial.options.max_sweeps = report.sweeps;
  const double expected = perform(stencil, trial).report.measure;
  const double rounding = trial.kind.is_float ? 1e-4 : 1e-11;
  const double slack = trial.options.measure == Measure::largest_change ? 0 : rounding * expected;
  return std::abs(report.measure - expected) <= slack
             ? ""
             : "in the measure, " + difference({report.measure}, {expected});
}

std::string fault_in(const Trial& trial, const std::function<std::string()>& fault) {
  std::string wrong;
  try {
    wrong = fault();
  } catch (const std::exception& error) {
    wrong = std::string("it threw \"") + error.what() + '"';
  }
  return wrong.empty() ? wrong : wrong + " in " + describe(trial);
}

void check_seeds(const StencilKind& kind, int count,
                 const std::function<std::string(Random&)>& fault) {
  for (int seed = 0, failures = 0; seed < count && failures < 5; ++seed) {
    // Each kind of stencil gets other borders.
    Random random(seed + (1000 * kind.radius) + (kind.is_box ? 100'000 : 0) +
                  (10'000 * static_cast<int>(kind.ordering)));
    BOOST_TEST_CONTEXT(kind << ", seed " << seed) {
      const std::string wrong = fault(random);
      BOOST_TEST(wrong.empty(), wrong);
      failures += wrong.empty() ? 0 : 1;
    }
  }
}

void check_against_plain_loop(const Stencil& stencil) {
  const auto check = [&](int count, Size size, bool exact) {
    check_seeds(stencil.kind, count, [&](Random& random) {
      Trial trial = random_trial(random, stencil.kind, size);
      if (!exact) make_asynchronous(random, trial);
      return fault_in(trial, [&] {
        const Outcome outcome = perform(stencil, trial);
        return mismatch(trial, outcome, expected_field(trial, outcome.report.sweeps));
      });
    });
  };
  check(seeds(50), Size::small, true);
  check(seeds(15), Size::small, false);
  if (!is_fast_build) return;
  check(seeds(stencil.kind.rank == 3 ? 2 : 6), Size::large, true);
  if (stencil.kind.rank < 3) check(seeds(2), Size::large, false);
}

}  // namespace millrace::test::solvers
