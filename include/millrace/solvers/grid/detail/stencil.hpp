#pragma once

/// \file
/// Wraps an update for the kernels, and defines the hints that vectorise their loops on a CPU.

#include <millrace/loops/detail/window/bounds_checks.hpp>
#include <millrace/solvers/grid/detail/kernels.hpp>
#include <millrace/solvers/grid/update.hpp>
#include <utility>

/// Marks a loop whose iterations are independent. Unlike `omp simd`, it leaves Points in registers.
#if defined(__CUDA_ARCH__)
#define MILLRACE_INDEPENDENT
#elif defined(__clang__)
#define MILLRACE_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#elif defined(__NVCC__)
#define MILLRACE_INDEPENDENT _Pragma("nv_diag_suppress 1675") _Pragma("GCC ivdep")
#else
#define MILLRACE_INDEPENDENT _Pragma("GCC ivdep")
#endif

/// Unrolls a short loop inside a body, so that the loop over the cells vectorises.
#if defined(__CUDA_ARCH__) || defined(__clang__)
#define MILLRACE_UNROLL _Pragma("unroll")
#elif defined(__NVCC__)
#define MILLRACE_UNROLL _Pragma("nv_diag_suppress 1675") _Pragma("GCC unroll 16")
#else
#define MILLRACE_UNROLL _Pragma("GCC unroll 16")
#endif

/// Keeps a loop on a GPU short, where nvcc would unroll it.
#ifdef __CUDA_ARCH__
#define MILLRACE_NO_UNROLL _Pragma("unroll 1")
#else
#define MILLRACE_NO_UNROLL
#endif

/// Marks the function around such a loop. It must not be inlined, or `__restrict__` would be lost.
/// The `target` is needed because g++ otherwise uses only half of an AVX-512 register.
#if defined(__AVX512F__) && !defined(__clang__)
#define MILLRACE_ROW_LOOP [[gnu::noinline, gnu::flatten, gnu::target("prefer-vector-width=512")]]
#else
#define MILLRACE_ROW_LOOP [[gnu::noinline, gnu::flatten]]
#endif

namespace millrace::detail::grid {

template <class Update>
concept built_in_update = std::same_as<decltype(Update::built_in), const BuiltIn>;

/// An update with its ordering. It translates the axes z, y and x to the field's own indices.
template <point_update Update, Ordering How, bool Left>
struct Stencil {
  using Point = PointOf<Update>;
  using T = typename Point::value_type;
  using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  static constexpr int rank = Point::rank;
  static constexpr int radius_x = Point::radius;
  static constexpr int radius_y = rank == 3 ? Point::radius : 0;
  static constexpr int radius_z = rank >= 2 ? Point::radius : 0;
  static constexpr bool is_box = Point::shape == Shape::box && rank > 1;
  static constexpr bool has_colours = How == Ordering::red_black;
  static constexpr bool is_lexicographic = How == Ordering::natural;
  static constexpr bool is_built_in = built_in_update<Update>;
  /// An update that divides is limited by arithmetic sooner, so its time tiles have fewer substeps.
  static constexpr bool is_compute_bound =
      requires { requires built_in_update<Update> && Update::built_in.divides; };

  static constexpr bool stores_residual =
      requires { requires built_in_update<Update> && Update::built_in.stores_residual; };
  /// Whether the stencil has the kernels for substeps and for time tiles.
  static constexpr bool has_substeps = !is_lexicographic && !requires {
    requires built_in_update<Update> && !Update::built_in.sweeps;
  };

  Update update;
  int* shape_fault;

  /// Builds the Point of a cell. `fetch(dz, dy, dx)` returns a neighbour's value.
  template <Indexing Checks = Indexing::direct, class Fetch>
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Point gather(Index z, Index y, Index x,
                                                         const Fetch& fetch) const {
    // This turns off bounds checks on a GPU. On a CPU, the caller's `IndexingScope` does.
    if constexpr (Checks == Indexing::direct) assume_unchecked();
    const PerAxis<Index> at{z, y, x};
    Point point;
    point.i = at[axis_of(0, rank, Left)];
    point.j = rank > 1 ? at[axis_of(1, rank, Left)] : 0;
    point.k = rank > 2 ? at[axis_of(2, rank, Left)] : 0;
    point.shape_fault = shape_fault;
    if constexpr (Point::size <= 125) {
      fill(point, fetch, std::make_integer_sequence<int, Point::size>{});
    } else {
      for (int slot = 0; slot < Point::size; ++slot) {
        point.values[slot] = fetch(offset(slot, 0), offset(slot, 1), offset(slot, 2));
      }
    }
    return point;
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION static T centre(const Point& point) {
    return point.values[Point::slot_of(0)];
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION T next(const Point& point) const {
    return static_cast<T>(update(point));
  }

  /// The next value in a substep that updates one `colour`. It has no branch, so that it
  /// vectorises.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION T next(const Point& point, int colour) const {
    if constexpr (has_colours) {
      const Bits other = -(static_cast<Bits>(point.i + point.j + point.k + colour) & 1U);
      return Kokkos::bit_cast<T>((Kokkos::bit_cast<Bits>(centre(point)) & other) |
                                 (Kokkos::bit_cast<Bits>(next(point)) & ~other));
    } else {
      return next(point);
    }
  }

  /// Whether a substep of this `colour` leaves the cell unchanged.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION static bool skips(const Point& point, int colour) {
    return has_colours && (point.i + point.j + point.k + colour) % 2 != 0;
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double residual(const Point& point) const {
    if constexpr (built_in_update<Update>) {
      return update.residual(point);
    } else {
      return static_cast<double>(next(point)) - centre(point);
    }
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION InputError input_error(const Point& point) const {
    if (!Kokkos::isfinite(centre(point))) return InputError::value;
    if constexpr (built_in_update<Update>) {
      if (const InputError own = update.input_error(point); own != InputError::none) return own;
    }
    if (Kokkos::isfinite(next(point))) return InputError::none;
    for (const T value : point.values) {
      if (!Kokkos::isfinite(value)) return InputError::neighbour;
    }
    return InputError::result;
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION static constexpr int offset(int slot, int axis) {
    for (int d = 0; d < rank; ++d) {
      if (axis_of(d, rank, Left) == axis) return Point::offset_of(slot, d);
    }
    return 0;
  }
  template <int Slot, int Along>
  static constexpr int offset_v = offset(Slot, Along);

  template <class Fetch, int... Slot>
  KOKKOS_FORCEINLINE_FUNCTION static void fill(Point& point, const Fetch& fetch,
                                               std::integer_sequence<int, Slot...> /*slots*/) {
    ((point.values[Slot] = fetch(offset_v<Slot, 0>, offset_v<Slot, 1>, offset_v<Slot, 2>)), ...);
  }
};

}  // namespace millrace::detail::grid
