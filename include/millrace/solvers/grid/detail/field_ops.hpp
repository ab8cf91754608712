#pragma once

/// \file
/// The Kokkos implementation of `FieldOps`: it copies fields and fills ghost cells.

#include <Kokkos_Core.hpp>
#include <millrace/runtime/detail/erase_space.hpp>
#include <millrace/solvers/grid/detail/kernels.hpp>

namespace millrace::detail::grid {

/// Memory that both the host and kernels in `Space` can reach.
template <class Space>
using SharedSpace =
    std::conditional_t<runs_on_host<Space>, Kokkos::HostSpace, Kokkos::SharedHostPinnedSpace>;

template <class T>
KOKKOS_FORCEINLINE_FUNCTION T& element(const FieldRef& values, int z, int y, int x) {
  return values.row<T>(z, y)[x * values.strides.x];
}

/// Each team copies up to `piece` cells of one row.
template <class T>
struct CopyCells {
  static constexpr int piece = 4096;
  Domain domain;
  FieldRef from;
  FieldRef to;

  [[nodiscard]] KOKKOS_FUNCTION int pieces() const { return (domain.x.extent + piece - 1) / piece; }

  template <class Team>
  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const int row = team.league_rank() / pieces();
    const int z = row / domain.y.extent;
    const int y = row % domain.y.extent;
    const int first = team.league_rank() % pieces() * piece;
    const IntInterval xs = IntInterval{first, first + piece}.within(domain.x.all());
    const auto cells = Kokkos::TeamVectorRange(team, xs.begin, xs.end);
    T* const target = to.row<T>(z, y);
    const Index to_step = to.strides.x;
    const T* const source = from.row<T>(z, y);
    const Index from_step = from.strides.x;
    Kokkos::parallel_for(cells, [=](int x) { target[x * to_step] = source[x * from_step]; });
  }
};

/// Fills one ghost cell in each iteration. The cells at the ends of z are numbered first, then the
/// remaining ones at the ends of y, and then those at the ends of x.
template <class T>
struct FillGhosts {
  Domain domain;
  FieldRef from;
  FieldRef to;

  /// The length along `axis` of the box of ghost cells at the two ends of the axis `at_ends_of`.
  [[nodiscard]] KOKKOS_FUNCTION int side(int axis, int at_ends_of) const {
    if (axis == at_ends_of) return 2 * domain[axis].radius;
    return axis < at_ends_of ? domain[axis].unknowns().size() : domain[axis].extent;
  }
  [[nodiscard]] KOKKOS_FUNCTION Index count(int at_ends_of) const {
    return Index{side(0, at_ends_of)} * side(1, at_ends_of) * side(2, at_ends_of);
  }

  KOKKOS_FUNCTION void operator()(Index number) const {
    int ends = 0;
    for (; number >= count(ends); ++ends) number -= count(ends);
    PerAxis<int> cell = {};
    PerAxis<int> source = {};
    for (int a = 2; a >= 0; --a) {
      const Axis& axis = domain[a];
      cell[a] = static_cast<int>(number % side(a, ends));
      number /= side(a, ends);
      if (a < ends) cell[a] += axis.radius;
      if (a == ends && cell[a] >= axis.radius) cell[a] += axis.unknowns().size();
      source[a] = axis.source(cell[a]);
    }
    const T& value = element<T>(from, source.z, source.y, source.x);
    if (T& place = element<T>(to, cell.z, cell.y, cell.x); &place != &value) place = value;
  }
};

template <class T, class Space>
class TypedFieldOps final : public FieldOps {
 public:
  explicit TypedFieldOps(Space space) : space_(std::move(space)) {}

  [[nodiscard]] std::shared_ptr<void> allocate_shared(Index bytes) const override {
    const auto buffer = std::make_shared<Kokkos::View<char*, SharedSpace<Space>>>(
        Kokkos::view_alloc(Kokkos::WithoutInitializing, "millrace::tallies"), bytes);
    return {buffer, buffer->data()};
  }

  void copy(const Domain& domain, const FieldRef& from, const FieldRef& to) const override {
    const CopyCells<T> cells{domain, from, to};
    const int teams = domain.z.extent * domain.y.extent * cells.pieces();
    Kokkos::parallel_for("millrace::copy", Kokkos::TeamPolicy<Space>(space_, teams, Kokkos::AUTO),
                         cells);
  }

  void fill_ghosts(const Domain& domain, const FieldRef& from, const FieldRef& to) const override {
    const FillGhosts<T> cells{domain, from, to};
    const Index count = cells.count(0) + cells.count(1) + cells.count(2);
    Kokkos::parallel_for("millrace::frame",
                         Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(space_, 0, count),
                         cells);
  }

 private:
  Space space_;
};

}  // namespace millrace::detail::grid
