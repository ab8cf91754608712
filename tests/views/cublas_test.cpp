// Tests cuBLAS and cudaMemcpy on a View whose pages lie on both sides.
#include <cublas_v2.h>

#include "views/vectors.hpp"

namespace millrace::test {

BOOST_FIXTURE_TEST_CASE(cublas_and_cuda_copies_take_a_lent_view, WithSpilledView) {
  const PagedVector copy("copy", spilled.size());
  const int n = spilled.extent_int(0);
  const double factor = 2;
  cublasHandle_t handle = nullptr;
  BOOST_TEST_REQUIRE(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS);
  {
    const auto x = lend(spilled);
    const auto y = lend(copy);
    BOOST_TEST(cudaMemcpy(y.data(), x.data(), n * sizeof(double), cudaMemcpyDeviceToDevice) ==
               cudaSuccess);
    BOOST_TEST(cublasDaxpy(handle, n, &factor, y.data(), 1, x.data(), 1) == CUBLAS_STATUS_SUCCESS);
  }
  set_device_budget(pages(6));
  BOOST_TEST(is_line(spilled, 3));
  cublasDestroy(handle);
}

}  // namespace millrace::test
