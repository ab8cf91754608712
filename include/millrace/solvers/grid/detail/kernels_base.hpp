#pragma once

/// \file
/// The part of `Kernels` that is the same on CPUs and GPUs.

#include <millrace/runtime/detail/erase_space.hpp>
#include <millrace/solvers/grid/detail/cell_operations.hpp>
#include <millrace/solvers/grid/detail/fixed_indices.hpp>
#include <millrace/solvers/grid/detail/sampled_cells.hpp>
#include <optional>
#include <utility>

namespace millrace::detail::grid {

/// Owns the update, and implements the kernels that visit each cell once. For those it calls
/// `Derived::walk(label, args, work)`, where `work` is a functor of `cell_operations.hpp`.
template <class Derived, class S, class Space>
class KernelsBase : public Kernels {
 public:
  using Update = decltype(S::update);

  void bind(WindowVisitor& visitor, int* shape_fault) override {
    stencil_.reset();
    stencil_.emplace(visitor.copy(S{update_, shape_fault}));
  }

  [[nodiscard]] bool has_fixed_indices() const override {
    if constexpr (S::is_built_in) {
      return true;
    } else {
      return grid::has_fixed_indices(stencil());
    }
  }

  [[nodiscard]] Addresses captured_addresses() const override {
    return S::is_built_in ? Addresses() : detail::captured_addresses(update_, OwnMemory::list);
  }

  void find_input_error(const KernelArgs& args) const override {
    constexpr const char* label = "millrace::inspect";
    if constexpr (!S::is_built_in || S::is_compute_bound) {
      if (args.checks) return derived().walk(label, args, FindInputError<Indexing::checked>{});
    }
    if constexpr (S::is_built_in) derived().walk(label, args, FindInputError<Indexing::direct>{});
  }

  void sum_terms(const KernelArgs& args, const Terms& terms) const override {
    if (terms.diagnostic == Diagnostic::residual && !args.checks) {
      derived().walk("millrace::residual", args, SumResiduals{terms.scale});
    } else {
      derived().walk("millrace::sum_terms", args, SumTerms<S>{terms});
    }
  }

  void store_residual([[maybe_unused]] const KernelArgs& args,
                      [[maybe_unused]] const ResidualTarget& target) const override {
    if constexpr (S::stores_residual) {
      constexpr const char* label = "millrace::store_residual";
      KernelArgs to_target = args;
      to_target.out = target.array;
      target.is_float ? derived().walk(label, to_target, StoreResidual<float>{target.scale})
                      : derived().walk(label, to_target, StoreResidual<double>{target.scale});
    }
  }

  void sample([[maybe_unused]] const SampleArgs& args) const override {
    if constexpr (!S::is_built_in) {
      const SampleCells<S> cells{stencil(), args};
      if constexpr (runs_on_host<Space>) {
        // Waking the threads would take longer than a small sample.
        if (args.count <= 64) {
          space_.fence("millrace::sample");
          for (int number = 0; number < args.count; ++number) cells(number);
          return;
        }
      }
      Kokkos::parallel_for("millrace::sample", Kokkos::RangePolicy<Space>(space_, 0, args.count),
                           cells);
    }
  }

  void substep([[maybe_unused]] const KernelArgs& args) const override {
    if constexpr (S::has_substeps) {
      if constexpr (!S::is_built_in) {
        if (args.checks) return relax<Indexing::checked>(args);
      }
      relax<Indexing::direct>(args);
    }
  }

 protected:
  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] const S& stencil() const { return *stencil_; }  // NOLINT(*-optional-access)

 private:
  friend Derived;
  KernelsBase(Space space, Update update) : space_(std::move(space)), update_(std::move(update)) {}

  [[nodiscard]] const Derived& derived() const { return static_cast<const Derived&>(*this); }

  template <Indexing How>
  void relax(const KernelArgs& args) const {
    if (args.accumulator != nullptr) {
      derived().walk("millrace::sweep", args, Relax<true, How>{args.colour});
    } else {
      derived().walk("millrace::sweep", args, Relax<false, How>{args.colour});
    }
  }

  Space space_;
  Update update_;
  std::optional<S> stencil_;
};

}  // namespace millrace::detail::grid
