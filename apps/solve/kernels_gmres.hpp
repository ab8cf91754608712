// Implements the steps of restarted GMRES with Kokkos Kernels.
#pragma once

#include <KokkosBlas1_axpby.hpp>
#include <KokkosBlas1_mult.hpp>
#include <KokkosBlas1_nrm2.hpp>
#include <KokkosBlas1_nrminf.hpp>
#include <KokkosBlas1_scal.hpp>
#include <KokkosKernels_Handle.hpp>
#include <KokkosSparse_gmres.hpp>
#include <algorithm>
#include <cmath>
#include <millrace/sparse.hpp>

#include "solve/device_system.hpp"
#include "solve/gmres.hpp"

namespace millrace::linear {

/// Each cycle solves for a correction to x. Its right-hand side is the residual, scaled to about 1,
/// because Kokkos Kernels' GMRES squares its vectors and uses absolute thresholds.
template <class Space>
class KernelsGmres final : public GmresSteps {
  using Crs = typename DeviceSystem<Space>::Crs;
  using Vector = typename DeviceSystem<Space>::Vector;
  using Memory = typename Space::memory_space;
  using Handle =
      KokkosKernels::Experimental::KokkosKernelsHandle<int, int, double, Space, Memory, Memory>;

 public:
  /// `system` must hold the arrays of `weights.system`.
  KernelsGmres(const DeviceSystem<Space>& system, const WeightedSystem& weights,
               sparse::Preconditioner<Crs>& preconditioner)
      : system_(system),
        preconditioner_(&preconditioner),
        to_plain_(DeviceSystem<Space>::mirror(weights.to_plain)),
        to_scaled_(DeviceSystem<Space>::mirror(weights.to_scaled)) {
    Kokkos::deep_copy(r_, system_.b);
    b_norms_ = scale_residual();
    b_unit_ = unit_;
  }

  Residual measure() override {
    Kokkos::deep_copy(r_, system_.b);
    KokkosSparse::spmv("N", -1.0, system_.a, system_.x, 1.0, r_);
    const Norms norms = scale_residual();
    if (norms.weighted == 0) return {};
    const double factor = unit_ / b_unit_;
    return {std::max(norms.plain / b_norms_.plain, norms.scaled / b_norms_.scaled) * factor,
            norms.weighted / b_norms_.weighted * factor};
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
  /// The norms of the residual after its division by `unit_`.
  struct Norms {
    double weighted = 0;
    double plain = 0;
    double scaled = 0;
  };

  /// Only the exception's message distinguishes a breakdown from a failed allocation.
  static bool is_breakdown(std::string_view message) {
    return message.find("breakdown") != std::string_view::npos ||
           message.find("is nan") != std::string_view::npos;
  }

  /// Divides the residual by its largest element, kept in `unit_`, and returns its norms.
  Norms scale_residual() {
    unit_ = std::clamp(KokkosBlas::nrminf(r_), 1e-300, 1e300);
    KokkosBlas::scal(r_, 1 / unit_, r_);
    return {KokkosBlas::nrm2(r_), norm_with(to_plain_), norm_with(to_scaled_)};
  }

  /// Returns the norm of the residual times `factors`, elementwise. It overwrites `correction_`.
  double norm_with(const Vector& factors) {
    KokkosBlas::mult(0.0, correction_, 1.0, factors, r_);
    return KokkosBlas::nrm2(correction_);
  }

  DeviceSystem<Space> system_;
  KokkosSparse::Experimental::Preconditioner<Crs>* preconditioner_;
  Vector to_plain_;
  Vector to_scaled_;
  Vector r_ = Vector("residual", system_.x.size());
  Vector correction_ = Vector("correction", system_.x.size());
  Vector before_ = Vector("last x", system_.x.size());
  double unit_ = 1;
  /// The norms of b are `b_unit_` times `b_norms_`. That product could overflow a double.
  double b_unit_ = 1;
  Norms b_norms_;
};

}  // namespace millrace::linear
