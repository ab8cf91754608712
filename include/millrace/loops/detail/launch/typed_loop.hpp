#pragma once

/// \file
/// Implements `Loop` for a policy, a body and a `Work`.
///
/// A `Work` is the kind of loop (a for, a reduction, a scan or a callback) together with its
/// results. It has those members of `Loop` that differ between the kinds, each with a
/// `LoopArguments` as one more argument. Its static assertions on the policy and the body are in
/// `has_final`, because compilers do not show the user's line for an error in a virtual function.

#include <millrace/loops/detail/launch/policy.hpp>

namespace millrace::detail {

/// The loop, the policy and the body that a `Work` runs.
template <class Policy, class Body>
struct LoopArguments {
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

/// Rejects a body with too few or too many parameters. `Values` is the number of parameters after
/// the indices. Kokkos itself checks call operators that are overloaded or are templates.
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

  [[nodiscard]] static ReductionStorage reduction_storage(const auto& /*args*/) { return {}; }
  static void deliver(const auto& /*args*/, std::byte* /*storage*/) {}
  [[nodiscard]] static std::vector<StridedArray> destinations(const auto& /*args*/) { return {}; }
};

template <class Work>
concept calls_back = Work::is_callback;
template <class Work>
concept fusable_work = Work::may_fuse;

/// Whether `Policy` gets a kernel of its own for `Indexing::fused`. On a CPU, fusion only simulates
/// a device, so the checked kernel will do.
template <class Policy>
inline constexpr bool has_fused_kernel =
    backend_of<typename Policy::execution_space> == BackendKind::cuda;

/// The mode of the faster kernel that a GPU has besides the checked one. A loop outside a chain
/// gains only if it is fused, as it would otherwise wait for the link.
template <bool InChain>
inline constexpr Indexing fast_indexing = InChain ? Indexing::branch_free : Indexing::fused;
template <bool InChain>
bool allows_fast_indexing(const ChunkLaunch& chunk) {
  return InChain ? chunk.is_branch_free : chunk.is_fused;
}

/// `StoredPolicy` is a policy or a reference to one. A reference saves each launch a copy of the
/// execution space instance.
template <class StoredPolicy, class Body, class Work>
class TypedLoop final : public Loop {
  using Policy = std::remove_cvref_t<StoredPolicy>;
  using Traits = PolicyTraits<Policy>;
  using Space = typename Policy::execution_space;
  /// A window has a non-trivial copy constructor, so a trivially copyable body has no window.
  static constexpr bool may_hold_windows = !std::is_trivially_copy_constructible_v<Body>;
  static constexpr int split_index = Work::splittable ? Traits::outermost : -1;

 public:
  /// All arguments must outlive the loop, except for a policy that is stored by value.
  TypedLoop(const std::string& label, const Selection* selection, StoredPolicy policy,
            const Body& body, const Work& work)
      : Loop(label, selection,
             {Traits::rank, runs_on_host<Space>, may_hold_windows, split_index, Work::has_result,
              Work::template has_final<Policy, Body>(), calls_back<Work>, fusable_work<Work>}),
        policy_(std::forward<StoredPolicy>(policy)),
        body_(&body),
        work_(&work) {}

  [[nodiscard]] Iterations iterations() const override { return Traits::iterations(policy_); }
  [[nodiscard]] AnyExecutionSpace instance() const override { return erase_space(policy_.space()); }
  [[nodiscard]] bool runs_on(const AnyExecutionSpace& instance) const override {
    const auto* space = std::any_cast<Space>(&instance.space);
    return space != nullptr && *space == policy_.space();
  }
  [[nodiscard]] std::vector<StridedArray> destinations() const override {
    return work_->destinations(args_for(policy_));
  }

  [[nodiscard]] std::shared_ptr<const Loop> owning_copy() const override {
    if constexpr (may_hold_windows && fusable_work<Work> && !Work::has_result) {
      const Owner* const owner = new Owner{label(), policy_, *body_};
      return shared_loop(owner->loop, owner,
                         [](const void* own) { delete static_cast<const Owner*>(own); });
    } else {
      return nullptr;
    }
  }

  void visit_windows([[maybe_unused]] WindowVisitor& visitor) const override {
    if constexpr (may_hold_windows) visitor.copy(*body_);
  }

  [[nodiscard]] Addresses addresses(OwnMemory own) const override {
    return captured_addresses(*body_, own);
  }

  void call(const Box* part) const override {
    if constexpr (split_index >= 0) {
      if (part != nullptr) return work_->call(args_for(Traits::part(policy_, *part)));
    }
    work_->call(args_for(policy_));
  }

  void run_in_place(WindowVisitor& visitor, const Box* part, OffsetWidth width) const override {
    if constexpr (split_index >= 0) {
      if (part != nullptr) return in_place(Traits::part(policy_, *part), visitor, width);
    }
    in_place(policy_, visitor, width);
  }

  [[nodiscard]] ReductionStorage reduction_storage() const override {
    return work_->reduction_storage(args_for(policy_));
  }

  void launch([[maybe_unused]] WindowVisitor& visitor,
              [[maybe_unused]] const ChunkLaunch& chunk) const override {
    if constexpr (may_hold_windows) work_->launch(args_for(policy_), visitor, chunk);
  }

  void deliver([[maybe_unused]] std::byte* storage) const override {
    if constexpr (may_hold_windows) work_->deliver(args_for(policy_), storage);
  }

 private:
  struct Owner;

  [[nodiscard]] LoopArguments<Policy, Body> args_for(const Policy& policy) const {
    return {*this, policy, *body_};
  }

  void in_place([[maybe_unused]] const Policy& policy, [[maybe_unused]] WindowVisitor& visitor,
                [[maybe_unused]] OffsetWidth width) const {
    if constexpr (may_hold_windows && has_fused_kernel<Policy>) {
      // Each kernel takes long to compile. So the one for fused loops serves here too, and only
      // multidimensional loops gain enough from a kernel without any checks.
      if constexpr (Traits::rank > 1) {
        if (width == OffsetWidth::narrow)
          return work_->template run_in_place<Indexing::narrow>(args_for(policy), visitor);
      }
      if (width == OffsetWidth::wide)
        return work_->call(LoopArguments<Policy, Body>{*this, policy, visitor.copy(*body_)});
      work_->template run_in_place<Indexing::fused>(args_for(policy), visitor);
    } else if constexpr (may_hold_windows) {
      work_->template run_in_place<Indexing::direct>(args_for(policy), visitor);
    }
  }

  StoredPolicy policy_;
  const Body* body_;
  const Work* work_;
};

template <class StoredPolicy, class Body, class Work>
struct TypedLoop<StoredPolicy, Body, Work>::Owner {
  std::string label;
  Policy policy;
  Body body;
  Work work = {};
  TypedLoop loop{label, nullptr, policy, body, work};
};

/// Calls `action` with the `Loop` for these arguments.
template <class Range, class Body, class Work, class Action>
decltype(auto) with_loop(const ExecutorContext* executor, const std::string& label,
                         const Range& range, const Selection* selection, const Body& body,
                         const Work& work, const Action& action) {
  return with_policy<Body>(executor, range, [&]<class Policy>(const Policy& policy) {
    return action(TypedLoop<const Policy&, Body, Work>(label, selection, policy, body, work));
  });
}

}  // namespace millrace::detail
