#pragma once

#include <KokkosBlas1_axpby.hpp>
#include <KokkosBlas1_nrm2.hpp>
#include <KokkosBlas1_nrminf.hpp>
#include <KokkosBlas1_scal.hpp>
#include <KokkosKernels_Handle.hpp>
#include <KokkosSparse_gmres.hpp>
#include <algorithm>
#include <cmath>
#include <millrace/sparse.hpp>

#include "solve/gmres.hpp"
#include "solve/resident.hpp"

namespace millrace::linear {

/// Single cycles of Kokkos Kernels' GMRES. Each solves for the correction to x, from a residual
/// scaled to about 1, since that GMRES squares its vectors and has absolute thresholds.
template <class Space>
class KernelsGmres final : public GmresSteps {
  using Crs = typename Resident<Space>::Crs;
  using Vector = typename Resident<Space>::Vector;
  using Memory = typename Space::memory_space;
  using Handle =
      KokkosKernels::Experimental::KokkosKernelsHandle<int, int, double, Space, Memory, Memory>;

 public:
  KernelsGmres(const Resident<Space>& system, sparse::Preconditioner<Crs>& preconditioner)
      : system_(system), preconditioner_(&preconditioner) {
    Kokkos::deep_copy(r_, system_.b);
    b_norm_ = scale_residual();
    b_unit_ = unit_;
  }

  double measure() override {
    Kokkos::deep_copy(r_, system_.b);
    KokkosSparse::spmv("N", -1.0, system_.a, system_.x, 1.0, r_);
    const double norm = scale_residual();
    return norm == 0 ? 0 : (norm / b_norm_) * (unit_ / b_unit_);
  }

  std::optional<Cycle> cycle(Index length, double reduction) override {
    Handle handle;
    handle.create_gmres_handle(static_cast<int>(length), reduction, 0);
    Kokkos::deep_copy(correction_, 0.0);
    try {
      KokkosSparse::Experimental::gmres(&handle, system_.a, r_, correction_, preconditioner_);
    } catch (const std::runtime_error& error) {
      if (is_breakdown(error.what())) return std::nullopt;
      throw;
    }
    const auto& result = *handle.get_gmres_handle();
    if (!std::isfinite(result.get_end_rel_res())) return std::nullopt;
    Kokkos::deep_copy(before_, system_.x);
    KokkosBlas::axpy(unit_, correction_, system_.x);
    return Cycle{result.get_num_iters(), result.get_end_rel_res()};
  }

  void undo() override { Kokkos::deep_copy(system_.x, before_); }

 private:
  /// Only the message tells it from a lack of memory.
  static bool is_breakdown(std::string_view message) {
    return message.find("breakdown") != std::string_view::npos ||
           message.find("is nan") != std::string_view::npos;
  }

  /// Divides the residual by a new unit, and returns its norm then.
  double scale_residual() {
    unit_ = std::clamp(KokkosBlas::nrminf(r_), 1e-300, 1e300);
    KokkosBlas::scal(r_, 1 / unit_, r_);
    return KokkosBlas::nrm2(r_);
  }

  Resident<Space> system_;
  KokkosSparse::Experimental::Preconditioner<Crs>* preconditioner_;
  Vector r_ = Vector("residual", system_.x.size());
  Vector correction_ = Vector("correction", system_.x.size());
  Vector before_ = Vector("last x", system_.x.size());
  double unit_ = 1;
  /// The norm of b is their product, which may be beyond a double.
  double b_unit_ = 1;
  double b_norm_ = 1;
};

}  // namespace millrace::linear
