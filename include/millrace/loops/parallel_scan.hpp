#pragma once

/// \file
/// `parallel_scan_chunked`: `Kokkos::parallel_scan` on host data that is streamed through the
/// device.

#include <millrace/loops/detail/launch/arguments.hpp>
#include <millrace/loops/detail/launch/results.hpp>
#include <millrace/loops/detail/launch/scans.hpp>

namespace millrace {
namespace detail {

/// The `Work` (see typed_loop.hpp) of a scan. `Total` is empty, or the type of the scan's result.
template <class... Total>
class ScanWork {
  /// Returns the `ReducerTraits` of the scanned value. Only its type is used.
  template <class Policy, class Body>
  static auto find_traits() {
    static_assert(is_range_policy<Policy>, "millrace: a scan runs over a count or a RangePolicy");
    if constexpr (has_result) {
      using Kept = std::remove_reference_t<std::tuple_element_t<0, std::tuple<Total...>>>;
      return BodyReducerTraits<Body, value_of<Kept>, Policy>{};
    } else {
      return BodyReducerTraits<Body, typename decltype(deduced_value_type<Body, Policy, 1>())::type,
                               Policy>{};
    }
  }
  template <class Policy, class Body>
  using TraitsOf = decltype(find_traits<Policy, Body>());

 public:
  static constexpr bool splittable = false;
  static constexpr bool has_result = sizeof...(Total) > 0;

  explicit ScanWork(const std::tuple<Total...>& total) : total_(total) {}

  template <class... Given>
  static auto work(Given&&... given) {
    static_assert(
        sizeof...(Given) <= 1 && (... && (reduction_result<Given> && !kokkos_reducer<Given>)),
        "millrace: a scan has at most one total: a variable that is not const, or a View");
    return ScanWork<stored_result<Given>...>(
        std::tuple<stored_result<Given>...>(plain_result(given)...));
  }

  template <class Policy, class Body>
  static constexpr bool has_final() {
    static_assert(std::is_class_v<TraitsOf<Policy, Body>>);
    if constexpr (is_range_policy<Policy>) check_parameters<Policy, Body, 2>();
    return false;
  }

  void call(const auto& args) const { scan(args.label(), args.policy, args.body); }

  template <Indexing How, class Policy, class Body>
  void run_in_place(const LoopArguments<Policy, Body>& args, WindowVisitor& visitor) const {
    using Traits = TraitsOf<Policy, Body>;
    using Space = typename Policy::execution_space;
    if constexpr (!runs_on_host<Space> && requires { typename Body::joins_in_order; }) {
      const Kokkos::View<std::byte*, typename Space::memory_space> memory(
          Kokkos::view_alloc(args.policy.space(), Kokkos::WithoutInitializing, "millrace::scan"),
          reduction_storage(args).bytes);
      launch(args, visitor,
             {.range = args.loop.iterations().box,
              .storage = memory.data(),
              .check_results = {},
              .edges = {}});
    } else {
      scan(args.label(), with_lightweight_hint<Body>(args.policy),
           WithReducerMembers<InPlace<Body, How>, Traits>{{{visitor.copy(args.body)}}});
    }
  }

  /// The storage starts with the total. For a sum, two running values follow, and each chunk reads
  /// one and writes the other. For any other join, `ScanSegments` gives the layout.
  template <class Policy, class Body>
  [[nodiscard]] ReductionStorage reduction_storage(const LoopArguments<Policy, Body>& args) const {
    using Traits = TraitsOf<Policy, Body>;
    const std::size_t values = Traits::has_join ? segments(args).values(Traits::is_array) : 3;
    return {values * sizeof(typename Traits::Element) * Traits::count(args.body),
            alignof(typename Traits::Element)};
  }

  template <class Policy, class Body>
  void launch(const LoopArguments<Policy, Body>& args, WindowVisitor& visitor,
              const ChunkLaunch& chunk) const {
    using Traits = TraitsOf<Policy, Body>;
    const Index number = chunk.number;
    const auto [begin, end] = chunk.range[0];
    const auto at = [&](Index n) { return value(args, chunk.storage, n); };
    if constexpr (Traits::has_join) {
      OrderedScan<Traits, Policy>{
          visitor.copy(args.body), at(0), segments(args), begin, end, number == 0}
          .launch(args.label(), args.policy.space());
    } else {
      const ContinuedScan<Traits> continued{{visitor.copy(args.body)},
                                            begin,
                                            end - 1,
                                            number > 0 ? at(2 - (number % 2)) : nullptr,
                                            at(chunk.last ? 0 : 1 + (number % 2))};
      Kokkos::parallel_scan(args.label(), with_lightweight_hint<Body>(args.part(chunk.range)),
                            WithReducerMembers<ContinuedScan<Traits>, Traits>{continued});
    }
  }

  void deliver([[maybe_unused]] const auto& args, [[maybe_unused]] std::byte* storage) const {
    if constexpr (has_result) {
      copy_result(args.policy.space(), destination(), value(args, storage, 0), 1);
      args.policy.space().fence("millrace::deliver_result");
    }
  }

  [[nodiscard]] std::vector<StridedArray> destinations(const auto& /*args*/) const {
    if constexpr (has_result) {
      return {array_of(destination())};
    } else {
      return {};
    }
  }

 private:
  /// The address of the value with this number in the scan's storage.
  template <class Policy, class Body>
  static auto* value(const LoopArguments<Policy, Body>& args, std::byte* storage, Index number) {
    using Traits = TraitsOf<Policy, Body>;
    return reinterpret_cast<typename Traits::Element*>(storage) +
           (number * Traits::count(args.body));
  }

  static ScanSegments segments(const auto& args) {
    return ScanSegments::of(args.loop.iterations().box.volume());
  }

  [[nodiscard]] auto destination() const { return destination_of(std::get<0>(total_), 1); }

  template <class Policy>
  void scan(const std::string& label, const Policy& policy, const auto& functor) const {
    if constexpr (has_result && is_range_policy<Policy>) {
      std::tuple<Total...> total = total_;
      Kokkos::parallel_scan(label, policy, functor, std::get<0>(total));
    } else if constexpr (is_range_policy<Policy>) {
      Kokkos::parallel_scan(label, policy, functor);
    }
  }

  std::tuple<Total...> total_;
};

}  // namespace detail

/// `Kokkos::parallel_scan`, with the windows in the body streamed as by `parallel_for_chunked`:
/// `parallel_scan_chunked([executor,] [label,] range, [only,] body [, total])`.
/// \throws Error, or a class derived from it.
template <class... Arguments>
  requires loop_arguments<Arguments...>
void parallel_scan_chunked(Arguments&&... arguments) {
  detail::parse<detail::ScanWork<>>(detail::RunNow{}, std::forward<Arguments>(arguments)...);
}

/// Explains the order of the arguments in a compile error.
template <class... Arguments>
  requires(!loop_arguments<Arguments...>)
void parallel_scan_chunked(const Arguments&... arguments) {
  detail::refuse_loop(arguments...);
}

}  // namespace millrace
