// Instantiates the BLAS and Cholesky routines of Kokkos Kernels.
#include "orbitals/algebra.hpp"

#include <KokkosBatched_Pbtrf.hpp>
#include <KokkosBlas1_dot.hpp>
#include <KokkosBlas3_gemm.hpp>
#include <KokkosBlas3_trsm.hpp>
#include <stdexcept>

namespace millrace::orbitals {

void multiply(const char* op_a, const DeviceMatrix& a, const char* op_b, const DeviceMatrix& b,
              const DeviceMatrix& c, double alpha, double beta) {
  KokkosBlas::gemm(OrbitalSpace{}, op_a, op_b, alpha, a, b, beta, c);
}

void column_dots(const DeviceMatrix& a, const DeviceMatrix& b, const DeviceArray<Complex*>& dots) {
  KokkosBlas::dot(OrbitalSpace{}, dots, a, b);
}

void factor_cholesky(const HostMatrix& matrix) {
  // Kokkos Kernels has only the banded factorisation. Read with a leading dimension of n + 1, the
  // lower triangle of a dense matrix already is in band storage.
  const std::size_t n = matrix.extent(0);
  using Banded =
      KokkosBatched::SerialPbtrf<KokkosBatched::Uplo::Lower, KokkosBatched::Algo::Pbtrf::Unblocked>;
  const int failed = Banded::invoke(HostMatrix(matrix.data(), n + 1, n));
  // Only a debug build of Kokkos Kernels reports a bad pivot. Otherwise a NaN spreads to the last
  // one.
  const bool positive = failed == 0 && matrix(n - 1, n - 1).real() > 0;
  if (!positive) throw std::runtime_error("the orbitals have become linearly dependent");
}

void solve_lower(const char* op, const HostMatrix& lower, const HostMatrix& b) {
  KokkosBlas::trsm("L", "L", op, "N", 1.0, lower, b);
}

}  // namespace millrace::orbitals
