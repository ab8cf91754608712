#pragma once

#include <millrace/pipeline/detail/arguments.hpp>
#include <millrace/pipeline/detail/results.hpp>
#include <millrace/pipeline/detail/scans.hpp>

namespace millrace {
namespace detail {

/// A scan with at most one `Total`.
template <class... Total>
class ScanWork {
  template <class Policy, class Body>
  static auto find_rules() {
    static_assert(is_range_policy<Policy>, "millrace: a scan runs over a count or a RangePolicy");
    if constexpr (has_result) {
      using Kept = std::remove_reference_t<std::tuple_element_t<0, std::tuple<Total...>>>;
      return BodyRules<Body, value_of<Kept>, Policy>{};
    } else {
      return BodyRules<Body, typename decltype(value_in<Body, Policy, 1>())::type, Policy>{};
    }
  }
  template <class Policy, class Body>
  using RulesOf = decltype(find_rules<Policy, Body>());

 public:
  static constexpr bool splittable = false;
  static constexpr bool has_result = sizeof...(Total) > 0;

  explicit ScanWork(const std::tuple<Total...>& total) : total_(total) {}

  template <class... Given>
  static auto work(Given&&... given) {
    static_assert(
        sizeof...(Given) <= 1 && (... && (reduction_result<Given> && !kokkos_reducer<Given>)),
        "millrace: a scan has at most one total: a variable that is not const, or a View");
    return ScanWork<kept<Given>...>(std::tuple<kept<Given>...>(given...));
  }

  template <class Policy, class Body>
  static constexpr bool has_final() {
    static_assert(std::is_class_v<RulesOf<Policy, Body>>);
    if constexpr (is_range_policy<Policy>) check_parameters<Policy, Body, 2>();
    return false;
  }

  void call(const auto& site) const { scan(site.label(), site.policy, site.body); }

  template <Indexing How, class Policy, class Body>
  void run_in_place(const Site<Policy, Body>& site, Binder& binder) const {
    using Own = RulesOf<Policy, Body>;
    using Space = typename Policy::execution_space;
    if constexpr (!runs_on_host<Space> && requires { typename Body::joins_in_order; }) {
      const Kokkos::View<std::byte*, typename Space::memory_space> memory(
          Kokkos::view_alloc(site.policy.space(), Kokkos::WithoutInitializing, "millrace::scan"),
          scratch(site).bytes);
      launch(site, binder,
             {.range = site.loop.iterations().box,
              .scratch = memory.data(),
              .watches = {},
              .edges = {}});
    } else {
      scan(site.label(), light<Body>(site.policy),
           Ruled<InPlace<Body, How>, Own>{{{binder.copy(site.body)}}});
    }
  }

  /// The total comes first. For a sum, two values follow that the chunks write in turn.
  template <class Policy, class Body>
  [[nodiscard]] Scratch scratch(const Site<Policy, Body>& site) const {
    using Own = RulesOf<Policy, Body>;
    const std::size_t values = Own::has_join ? segments(site).values(Own::is_array) : 3;
    return {values * sizeof(typename Own::Element) * Own::count(site.body),
            alignof(typename Own::Element)};
  }

  template <class Policy, class Body>
  void launch(const Site<Policy, Body>& site, Binder& binder, const Portion& portion) const {
    using Own = RulesOf<Policy, Body>;
    const Index number = portion.number;
    const auto [begin, end] = portion.range[0];
    const auto at = [&](Index n) { return value(site, portion.scratch, n); };
    if constexpr (Own::has_join) {
      InOrder<Own, Policy>{binder.copy(site.body), at(0), segments(site), begin, end, number == 0}
          .launch(site.label(), site.policy.space());
    } else {
      const Resumed<Own> resumed{{binder.copy(site.body)},
                                 begin,
                                 end - 1,
                                 number > 0 ? at(2 - (number % 2)) : nullptr,
                                 at(portion.last ? 0 : 1 + (number % 2))};
      Kokkos::parallel_scan(site.label(), light<Body>(site.part(portion.range)),
                            Ruled<Resumed<Own>, Own>{resumed});
    }
  }

  void deliver([[maybe_unused]] const auto& site, [[maybe_unused]] std::byte* scratch) const {
    if constexpr (has_result) {
      send(site.policy.space(), destination(), value(site, scratch, 0), 1);
      site.policy.space().fence("millrace::deliver_result");
    }
  }

  [[nodiscard]] std::vector<StridedArray> destinations(const auto& /*site*/) const {
    if constexpr (has_result) {
      return {array_of(destination())};
    } else {
      return {};
    }
  }

 private:
  template <class Policy, class Body>
  static auto* value(const Site<Policy, Body>& site, std::byte* scratch, Index number) {
    using Own = RulesOf<Policy, Body>;
    return reinterpret_cast<typename Own::Element*>(scratch) + (number * Own::count(site.body));
  }

  static Segments segments(const auto& site) {
    return Segments::of(site.loop.iterations().box.volume());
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

template <class... Arguments>
  requires(!loop_arguments<Arguments...>)
void parallel_scan_chunked(const Arguments&... arguments) {
  detail::refuse_loop(arguments...);
}

}  // namespace millrace
