#pragma once

#include <millrace/pipeline/detail/arguments.hpp>
#include <millrace/pipeline/detail/results.hpp>
#include <millrace/pipeline/detail/rules.hpp>

namespace millrace {
namespace detail {

/// Scans one chunk. Its first iteration starts from the value of the chunks before, and its last
/// leaves the value for the next, so nothing else is launched and the host never waits.
template <class Own>
struct Resumed : StandIn<typename Own::source_type> {
  Index first;
  Index last;
  /// Null for the first chunk.
  typename Own::Element* before;
  typename Own::Element* after;

  template <class I>
  KOKKOS_INLINE_FUNCTION void operator()(I i, typename Own::Out value, bool final) const {
    step(i, value, final);
  }
  template <class Tag, class I>
  KOKKOS_INLINE_FUNCTION void operator()(const Tag& tag, I i, typename Own::Out value,
                                         bool final) const {
    step(i, value, final, tag);
  }

 private:
  template <class I, class... Tag>
  KOKKOS_INLINE_FUNCTION void step(I i, typename Own::Out value, bool final,
                                   const Tag&... tag) const {
    const auto index = static_cast<Index>(i);
    if (index == first && before != nullptr) Own::assign(this->body, value, Own::value_at(before));
    this->body(tag..., i, value, final);
    if (index == last && final) Own::assign(this->body, Own::value_at(after), value);
  }
};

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

  void call(const auto& site) const { scan(site.label(), site.policy, site.body); }

  template <Indexing How, class Policy, class Body>
  void run_in_place(const Site<Policy, Body>& site, Binder& binder) const {
    scan(site.label(), light<Body>(site.policy),
         Ruled<InPlace<Body, How>, RulesOf<Policy, Body>>{{{binder.copy(site.body)}}});
  }

  /// Two values that the chunks write in turn, and one for the total.
  template <class Policy, class Body>
  [[nodiscard]] Scratch scratch(const Site<Policy, Body>& site) const {
    using Own = RulesOf<Policy, Body>;
    return {3 * sizeof(typename Own::Element) * Own::count(site.body),
            alignof(typename Own::Element)};
  }

  template <class Policy, class Body>
  void launch(const Site<Policy, Body>& site, Binder& binder, const Portion& portion) const {
    using Own = RulesOf<Policy, Body>;
    const Index number = portion.number;
    Kokkos::parallel_scan(
        site.label(), light<Body>(site.part(portion.range)),
        Ruled<Resumed<Own>, Own>{
            {{binder.copy(site.body)},
             portion.range[0].begin,
             portion.range[0].end - 1,
             number > 0 ? value(site, portion.scratch, 1 - (number % 2)) : nullptr,
             value(site, portion.scratch, portion.last ? 2 : number % 2)}});
  }

  void deliver([[maybe_unused]] const auto& site, [[maybe_unused]] std::byte* scratch) const {
    if constexpr (has_result) {
      send(site.policy.space(), destination(), value(site, scratch, 2), 1);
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

}  // namespace millrace
