#pragma once

/// \file
/// Turns a policy, a body and a kind of work into a `Loop`.
///
/// A `Work` is a for, a reduction, a scan or a callback, with its results. Its members are those of
/// `Loop` that differ by kind, with a `Site` as one more argument. It refuses a policy or a body in
/// `has_final`, as compilers show no line of the user's for an error in a virtual function.

#include <millrace/pipeline/detail/policy.hpp>

namespace millrace::detail {

/// What a `Work` needs of its loop.
template <class Policy, class Body>
struct Site {
  const Loop& loop;
  const Policy& policy;
  const Body& body;

  [[nodiscard]] const std::string& label() const { return loop.label(); }
  [[nodiscard]] Policy part(const Box& box) const {
    return PolicyTraits<Policy>::part(policy, box);
  }
};

/// Converts to a parameter of any type.
template <std::size_t>
struct AnyArgument {
  template <class T>
  KOKKOS_FUNCTION operator T&() const;  // NOLINT(google-explicit-constructor)
};

template <class Body, std::size_t... I>
constexpr bool takes(std::index_sequence<I...> /*parameters*/) {
  return std::is_invocable_v<Body&, AnyArgument<I>...>;
}

/// Refuses a body with too few or too many parameters, where `Values` follow the indices. Call
/// operators that are overloaded or templates are left to Kokkos.
template <class Policy, class Body, std::size_t Values>
constexpr void check_parameters() {
  if constexpr (requires { &Body::operator(); }) {
    constexpr std::size_t tags = std::is_void_v<typename Policy::work_tag> ? 0 : 1;
    static_assert(
        takes<Body>(std::make_index_sequence<tags + PolicyTraits<Policy>::rank + Values>{}),
        "millrace: the body's parameters do not suit this loop. It needs the tag, if any, "
        "an index for each dimension of the range or the team, and a value for each "
        "result; that of a scan is followed by a bool");
  }
}

/// The base of a `Work` without results.
struct NoResults {
  static constexpr bool splittable = true;
  static constexpr bool has_result = false;
  template <class Policy, class Body>
  static constexpr bool has_final() {
    return false;
  }

  [[nodiscard]] static Scratch scratch(const auto& /*site*/) { return {}; }
  static void deliver(const auto& /*site*/, std::byte* /*scratch*/) {}
  [[nodiscard]] static std::vector<StridedArray> destinations(const auto& /*site*/) { return {}; }
};

template <class Work>
concept calls_back = Work::is_callback;

/// `Held` is a policy, or a reference to one, which spares a launch the copy of its instance.
template <class Held, class Body, class Work>
class TypedLoop final : public Loop {
  using Policy = std::remove_cvref_t<Held>;
  using Traits = PolicyTraits<Policy>;
  using Space = typename Policy::execution_space;
  /// A window has a copy constructor, so a body without one holds no window.
  static constexpr bool may_hold_windows = !std::is_trivially_copy_constructible_v<Body>;
  static constexpr int splits = Work::splittable ? Traits::outermost : -1;

 public:
  /// What it does not hold must outlive it.
  TypedLoop(const std::string& label, const Selection* selection, Held policy, const Body& body,
            const Work& work)
      : Loop(label, selection,
             {Traits::rank, runs_on_host<Space>, may_hold_windows, splits, Work::has_result,
              Work::template has_final<Policy, Body>(), calls_back<Work>}),
        policy_(std::forward<Held>(policy)),
        body_(&body),
        work_(&work) {}

  [[nodiscard]] Iterations iterations() const override { return Traits::iterations(policy_); }
  [[nodiscard]] Instance instance() const override { return erase(policy_.space()); }
  [[nodiscard]] bool runs_on(const Instance& instance) const override {
    const auto* space = std::any_cast<Space>(&instance.space);
    return space != nullptr && *space == policy_.space();
  }
  [[nodiscard]] std::vector<StridedArray> destinations() const override {
    return work_->destinations(site(policy_));
  }

  void show([[maybe_unused]] Binder& binder) const override {
    if constexpr (may_hold_windows) binder.copy(*body_);
  }

  [[nodiscard]] Addresses addresses(OwnMemory own) const override {
    return held_addresses(*body_, own);
  }

  void call(const Box* part) const override {
    if constexpr (splits >= 0) {
      if (part != nullptr) return work_->call(site(Traits::part(policy_, *part)));
    }
    work_->call(site(policy_));
  }

  void run_in_place(Binder& binder, const Box* part, bool narrow) const override {
    if constexpr (splits >= 0) {
      if (part != nullptr) return in_place(Traits::part(policy_, *part), binder, narrow);
    }
    in_place(policy_, binder, narrow);
  }

  [[nodiscard]] Scratch scratch() const override { return work_->scratch(site(policy_)); }

  void launch([[maybe_unused]] Binder& binder,
              [[maybe_unused]] const Portion& portion) const override {
    if constexpr (may_hold_windows) work_->launch(site(policy_), binder, portion);
  }

  void deliver([[maybe_unused]] std::byte* scratch) const override {
    if constexpr (may_hold_windows) work_->deliver(site(policy_), scratch);
  }

 private:
  [[nodiscard]] Site<Policy, Body> site(const Policy& policy) const {
    return {*this, policy, *body_};
  }

  void in_place([[maybe_unused]] const Policy& policy, [[maybe_unused]] Binder& binder,
                [[maybe_unused]] bool narrow) const {
    if constexpr (may_hold_windows) {
      // Only nests of indices on a GPU gain enough from narrow offsets to pay for one more kernel.
      if constexpr (backend_of<Space> == BackendKind::cuda && Traits::rank > 1) {
        if (narrow) return work_->template run_in_place<Indexing::narrow>(site(policy), binder);
      }
      work_->template run_in_place<Indexing::direct>(site(policy), binder);
    }
  }

  Held policy_;
  const Body* body_;
  const Work* work_;
};

/// Calls `action` with the `Loop` for these arguments.
template <class Range, class Body, class Work, class Action>
decltype(auto) with_loop(const Context* executor, const std::string& label, const Range& range,
                         const Selection* selection, const Body& body, const Work& work,
                         const Action& action) {
  return with_policy<Body>(executor, range, [&]<class Policy>(const Policy& policy) {
    return action(TypedLoop<const Policy&, Body, Work>(label, selection, policy, body, work));
  });
}

}  // namespace millrace::detail
