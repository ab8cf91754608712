// For .ci/check-hints: nvcc must turn a loop in place into the loads and stores of its body and
// nothing else, and must keep the checks of any other loop.
#include <millrace/loops/window.hpp>

namespace millrace::test::hints {

struct Sum {
  Window<const double, 2> in;
  Window<WriteOnly<double>, 2> out;
  KOKKOS_FUNCTION void operator()(int i, int j) const { out(i, j) = in(i - 1, j) + in(i, j + 1); }
};

#ifdef __CUDACC__
template <class Body>
__device__ void run(const Body& body) {
  body(static_cast<int>(blockIdx.x), static_cast<int>(threadIdx.x));
}

extern "C" __global__ void direct(const detail::InPlace<Sum, detail::Indexing::direct> body) {
  run(body);
}
extern "C" __global__ void narrow(const detail::InPlace<Sum, detail::Indexing::narrow> body) {
  run(body);
}
extern "C" __global__ void branch_free(
    const detail::InPlace<Sum, detail::Indexing::branch_free> body) {
  run(body);
}
extern "C" __global__ void checked(const Sum body) { run(body); }
#endif

}  // namespace millrace::test::hints
