// The baseline of the grid solvers: a plain Kokkos loop, in its fastest launch shape.
#pragma once

#include <Kokkos_Core.hpp>
#include <limits>
#include <millrace/solvers/grid/detail/stencil.hpp>

#include "space.hpp"
#include "timing.hpp"

namespace millrace::perf::relaxation {

/// One way to distribute a grid's cells among threads.
struct LaunchShape {
  enum class Kind : std::uint8_t {
    /// A CPU thread updates `rows` whole rows in each of `depth` planes.
    rows,
    /// An MDRangePolicy with tiles of `columns` x `rows`.
    tiles,
    /// A team of `columns` threads updates one row.
    teams,
  };
  Kind kind = Kind::rows;
  int columns = 1;
  int rows = 1;
  /// On a GPU, each thread updates 1 or 4 cells along the slowest index.
  int depth = 1;
};

/// The shapes that a user would try on this machine.
inline std::vector<LaunchShape> candidate_shapes(int rank) {
  using Kind = LaunchShape::Kind;
  if (on_host && rank == 2) return {{Kind::rows}};
  if (on_host)
    return {
        {Kind::rows}, {Kind::rows, 1, 16, 32}, {Kind::rows, 1, 32, 32}, {Kind::rows, 1, 64, 32}};
  std::vector<LaunchShape> all;
  for (const int depth : {1, 4}) {
    for (const auto& [columns, rows] :
         {std::pair{32, 4}, {32, 8}, {64, 2}, {64, 4}, {128, 1}, {128, 2}, {256, 1}}) {
      all.push_back({Kind::tiles, columns, rows, depth});
    }
    for (const int threads : {128, 256, 512}) all.push_back({Kind::teams, threads, 1, depth});
  }
  return all;
}

/// Runs `body(plane, row, column)` for indices from 1 to `last`. In 2D there is one plane.
/// With `Measures`, it returns the largest absolute value that the body returns.
template <int Rank, bool Measures, class Body>
class PlainLoop {
 public:
  PlainLoop(Body body, const Kokkos::Array<int, 3>& last) : body_(std::move(body)), last_(last) {}

  // NOLINTNEXTLINE(modernize-use-nodiscard): it may not measure.
  double run(const LaunchShape& shape) const {
    if constexpr (on_host) {
      const int blocks = parts(last_[0], shape.depth) * parts(last_[1], shape.rows);
      return launch(Kokkos::RangePolicy<>(0, blocks), Rows{*this, shape});
    } else {
      return shape.depth == 1 ? on_device<1>(shape) : on_device<4>(shape);
    }
  }

  struct Rows {
    using value_type = double;
    PlainLoop loop;
    LaunchShape shape;

    template <class... Largest>
    void operator()(int block, Largest&... largest) const {
      const Body body = loop.body_;
      const Kokkos::Array<int, 3> last = loop.last_;
      const Index columns = last[2];
      const int plane = (block / parts(last[1], shape.rows) * shape.depth) + 1;
      const int row = (block % parts(last[1], shape.rows) * shape.rows) + 1;
      for (int i = plane; i < std::min(last[0] + 1, plane + shape.depth); ++i) {
        for (int j = row; j < std::min(last[1] + 1, row + shape.rows); ++j) {
          MILLRACE_INDEPENDENT
          for (Index k = 1; k <= columns; ++k) track_largest(body(i, j, k), largest...);
        }
      }
    }
  };

  template <int Depth>
  struct Threads {
    using value_type = double;
    PlainLoop loop;

    template <std::same_as<double>... Largest>
    KOKKOS_FORCEINLINE_FUNCTION void operator()(int column, int row, int plane,
                                                Largest&... largest) const {
      if (column == 0) return;  // Tiles start at the border, so that a warp's cells are aligned.
      const int first = ((Rank == 2 ? row : plane) * Depth) + 1;
      const int count = loop.last_[3 - Rank] + 1 - first;
      const auto cell = [&](int n) {
        track_largest(
            Rank == 2 ? loop.body_(1, first + n, column) : loop.body_(first + n, row + 1, column),
            largest...);
      };
      if (Depth == 1 || count >= Depth) {
        for (int n = 0; n < Depth; ++n) cell(n);
      } else {
        for (int n = 0; n < count; ++n) cell(n);
      }
    }

    template <std::same_as<double>... Largest>
    KOKKOS_FORCEINLINE_FUNCTION void operator()(int column, int row, Largest&... largest) const {
      (*this)(column, row, 0, largest...);
    }

    template <std::same_as<double>... Largest>
    KOKKOS_FORCEINLINE_FUNCTION void operator()(const Kokkos::TeamPolicy<>::member_type& team,
                                                Largest&... largest) const {
      const int number = team.league_rank();
      const int row = Rank == 2 ? number : number % loop.last_[1];
      for (int column = team.team_rank(); column <= loop.last_[2]; column += team.team_size()) {
        (*this)(column, row, number / loop.last_[1], largest...);
      }
    }
  };

 private:
  static int parts(int length, int part) { return (length + part - 1) / part; }

  KOKKOS_FORCEINLINE_FUNCTION static void track_largest(double /*change*/) {}
  KOKKOS_FORCEINLINE_FUNCTION static void track_largest(double change, double& largest) {
    largest = Kokkos::fmax(largest, Kokkos::abs(change));
  }

  template <class Policy, class Functor>
  static double launch(const Policy& policy, const Functor& functor) {
    double largest = 0;  // NOLINT(misc-const-correctness): only a reduction sets it.
    if constexpr (Measures) {
      Kokkos::parallel_reduce("plain", policy, functor, Kokkos::Max<double>(largest));
    } else {
      Kokkos::parallel_for("plain", policy, functor);
    }
    return largest;
  }

  template <int Depth>
  [[nodiscard]] double on_device(const LaunchShape& shape) const {
    using Order = Kokkos::Rank<Rank, Kokkos::Iterate::Left, Kokkos::Iterate::Left>;
    using Tiles = Kokkos::MDRangePolicy<Order, Kokkos::IndexType<int>>;
    const Threads<Depth> threads{*this};
    const int slowest = parts(last_[3 - Rank], Depth);
    if (shape.kind == LaunchShape::Kind::teams) {
      return launch(Kokkos::TeamPolicy<>(slowest * (Rank == 2 ? 1 : last_[1]), shape.columns),
                    threads);
    }
    if constexpr (Rank == 2) {
      return launch(Tiles({0, 0}, {last_[2] + 1, slowest}, {shape.columns, shape.rows}), threads);
    } else {
      return launch(
          Tiles({0, 0, 0}, {last_[2] + 1, last_[1], slowest}, {shape.columns, shape.rows, 1}),
          threads);
    }
  }

  Body body_;
  Kokkos::Array<int, 3> last_;
};

/// The shape with which `run` is fastest.
inline LaunchShape fastest_shape(int rank, const std::function<void(const LaunchShape&)>& run) {
  LaunchShape best;
  double least = std::numeric_limits<double>::infinity();
  for (const LaunchShape& shape : candidate_shapes(rank)) {
    const double seconds = seconds_of([&] { run(shape); });
    if (seconds < least) best = shape;
    least = std::min(least, seconds);
  }
  return best;
}

}  // namespace millrace::perf::relaxation
