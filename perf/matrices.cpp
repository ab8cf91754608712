// Builds the CRS matrices of 7-point and 27-point stencils for the sparse benchmarks.
#include "matrices.hpp"

#include <KokkosBlas1_axpby.hpp>
#include <KokkosBlas1_nrm2.hpp>
#include <KokkosSparse_spmv.hpp>
#include <algorithm>
#include <numeric>
#include <random>

namespace millrace::perf {
namespace {

struct MeshRows {
  Mesh mesh;
  Kokkos::View<int*> row_of;
  Kokkos::View<int*> cell_of;

  /// Calls `visit(column, value)` for each entry.
  template <class Visit>
  KOKKOS_FUNCTION void entries(int row, const Visit& visit) const {
    const int n = mesh.side;
    const int cell = cell_of(row);
    for (int near = 0; near < 27; ++near) {
      const Kokkos::Array<int, 3> step{(near / 9) - 1, (near / 3 % 3) - 1, (near % 3) - 1};
      const int distance = Kokkos::abs(step[0]) + Kokkos::abs(step[1]) + Kokkos::abs(step[2]);
      const int i = (cell / (n * n)) + step[0];
      const int j = (cell / n % n) + step[1];
      const int k = (cell % n) + step[2];
      if (mesh.points == 7 && distance > 1) continue;
      if (Kokkos::min({i, j, k}) < 0 || Kokkos::max({i, j, k}) >= n) continue;
      visit(row_of((((i * n) + j) * n) + k), distance == 0 ? mesh.diagonal : -1.0);
    }
  }
};

MeshRows number_rows(const Mesh& mesh) {
  const int rows = mesh.side * mesh.side * mesh.side;
  const MeshRows result{mesh, Kokkos::View<int*>("row", rows), Kokkos::View<int*>("cell", rows)};
  const auto row_of = Kokkos::create_mirror_view(result.row_of);
  std::iota(row_of.data(), row_of.data() + rows, 0);
  // NOLINTNEXTLINE(cert-msc32-c, cert-msc51-cpp): every run has the same matrix.
  if (mesh.shuffled) std::shuffle(row_of.data(), row_of.data() + rows, std::mt19937(1));
  Kokkos::deep_copy(result.row_of, row_of);
  Kokkos::parallel_for(
      rows, KOKKOS_LAMBDA(int cell) { result.cell_of(result.row_of(cell)) = cell; });
  return result;
}

}  // namespace

SparseProblem problem_on(const Mesh& mesh) {
  const MeshRows source = number_rows(mesh);
  const int rows = source.row_of.extent_int(0);
  const Kokkos::View<int*> offsets("offsets", rows + 1);
  int entries = 0;
  Kokkos::parallel_scan(
      rows,
      KOKKOS_LAMBDA(int row, int& count, bool is_final) {
        source.entries(row, [&](int /*column*/, double /*value*/) { ++count; });
        if (is_final) offsets(row + 1) = count;
      },
      entries);
  // The arrays are left uninitialised, so that the thread that uses a row touches its pages first.
  const Kokkos::View<int*> columns(Kokkos::view_alloc(Kokkos::WithoutInitializing, "columns"),
                                   entries);
  const SparseVector values(Kokkos::view_alloc(Kokkos::WithoutInitializing, "values"), entries);
  const SparseVector b("b", rows);
  Kokkos::parallel_for(
      rows, KOKKOS_LAMBDA(int row) {
        int slot = offsets(row);
        source.entries(row, [&](int column, double value) {
          columns(slot) = column;
          values(slot++) = value;
          b(row) += value;
        });
      });
  return {SparseMatrix("a", rows, rows, entries, values, offsets, columns), b,
          SparseVector("x", rows)};
}

double relative_residual(const SparseProblem& problem) {
  const SparseVector r("r", problem.b.size());
  KokkosSparse::spmv("N", 1.0, problem.a, problem.x, 0.0, r);
  KokkosBlas::axpy(-1.0, problem.b, r);
  return KokkosBlas::nrm2(r) / KokkosBlas::nrm2(problem.b);
}

}  // namespace millrace::perf
