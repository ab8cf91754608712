// Call forms that use Kokkos Kernels, on slices of windows and on chunks.
#include <KokkosBatched_Gemm_Decl.hpp>
#include <KokkosBlas1_scal.hpp>

#include "loops/call_forms/form_table.hpp"

namespace millrace::test::forms {
namespace {

template <class Runner>
void batched_product_of_slices(Runner& runner) {
  using KokkosBatched::Trans;
  using Gemm = KokkosBatched::SerialGemm<Trans::NoTranspose, Trans::Transpose,
                                         KokkosBatched::Algo::Gemm::Unblocked>;
  const int n = runner.size();
  const auto a = runner.in(shape(n, 3, 4));
  const auto b = runner.in(shape<Kokkos::LayoutLeft>(n, 2, 4));
  const auto c = runner.in_out(shape(n, 3, 2));
  runner.parallel_for(
      "batched", n, KOKKOS_LAMBDA(int i) {
        Gemm::invoke(Number{2}, millrace::subview(a, i, Kokkos::ALL, Kokkos::ALL),
                     millrace::subview(b, i, Kokkos::ALL, Kokkos::ALL), Number{3},
                     millrace::subview(c, i, Kokkos::ALL, Kokkos::ALL));
      });
}

template <class Runner>
void blas_on_chunks(Runner& runner) {
  using Kokkos::LayoutRight;
  const int n = runner.size();
  const auto x = runner.in(shape(n));
  const auto y = runner.out(shape(n));
  runner.call(n, {{}, {0}, {n}}, [x, y](const auto& chunk) {
    KokkosBlas::scal(chunk.space(), chunk.template overwrite<LayoutRight>(y), Number{3},
                     chunk.template view<LayoutRight>(x));
  });
}

}  // namespace

std::vector<Form> kernels_forms() {
  return {
      {MILLRACE_FORM(batched_product_of_slices), {1001, 125}},
      {MILLRACE_FORM(blas_on_chunks)},
  };
}

}  // namespace millrace::test::forms
