#pragma once

#include <millrace/pipeline/detail/held_addresses.hpp>
#include <millrace/solvers/grid/detail/cell.hpp>
#include <millrace/solvers/grid/detail/fixed_indices.hpp>
#include <optional>
#include <utility>

namespace millrace::detail::grid {

/// What the kernels of all spaces share: the update, and those that are one walk over the cells.
/// `Derived::walk(label, pass, work)` does that walk.
template <class Derived, class S, class Space>
class BoundKernels : public Kernels {
 public:
  using Update = decltype(S::update);

  void bind(Binder& binder, int* strayed) override {
    stencil_.reset();
    stencil_.emplace(binder.copy(S{update_, strayed}));
  }

  [[nodiscard]] bool has_fixed_indices() const override {
    if constexpr (S::is_built_in) {
      return true;
    } else {
      return grid::has_fixed_indices(stencil());
    }
  }

  [[nodiscard]] Addresses held_addresses() const override {
    return S::is_built_in ? Addresses() : detail::held_addresses(update_);
  }

  void inspect(const Pass& pass) const override {
    derived().walk("millrace::inspect", pass, FindFlaw{});
  }

  void add_up(const Pass& pass, const Terms& terms) const override {
    if (terms.probe == Probe::residual && !pass.checks) {
      derived().walk("millrace::residual", pass, SumResiduals{terms.scale});
    } else {
      derived().walk("millrace::sum_terms", pass, SumTerms<S>{terms});
    }
  }

  void level([[maybe_unused]] const Pass& pass) const override {
    if constexpr (!S::is_in_order) {
      if constexpr (!S::is_built_in) {
        if (pass.checks) return relax<Indexing::checked>(pass);
      }
      relax<Indexing::direct>(pass);
    }
  }

 protected:
  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] const S& stencil() const { return *stencil_; }  // NOLINT(*-optional-access)

 private:
  friend Derived;
  BoundKernels(Space space, Update update) : space_(std::move(space)), update_(std::move(update)) {}

  [[nodiscard]] const Derived& derived() const { return static_cast<const Derived&>(*this); }

  template <Indexing How>
  void relax(const Pass& pass) const {
    if (pass.ledger != nullptr) {
      derived().walk("millrace::sweep", pass, Relax<true, How>{pass.colour});
    } else {
      derived().walk("millrace::sweep", pass, Relax<false, How>{pass.colour});
    }
  }

  Space space_;
  Update update_;
  std::optional<S> stencil_;
};

}  // namespace millrace::detail::grid
