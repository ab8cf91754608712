#pragma once

/// \file
/// `lend`, which gives a millrace View to other code for a scope, and `discard`.

#include <millrace/core/detail/array_traits.hpp>
#include <millrace/views/budget.hpp>
#include <millrace/views/view.hpp>

namespace millrace {

/// While it lives, an array's pages stay where they are, and any code may use the Kokkos View.
/// Kernels that were launched meanwhile may outlive it, but an MPI request may not.
template <kokkos_view Plain>
class Loan {
 public:
  /// For the library's own use.
  Loan(Plain view, std::shared_ptr<const void> loan)
      : view_(std::move(view)), loan_(std::move(loan)) {}

  /// These are valid while the loan lives.
  [[nodiscard]] const Plain& view() const { return view_; }
  [[nodiscard]] typename Plain::pointer_type data() const { return view_.data(); }

 private:
  Plain view_;
  std::shared_ptr<const void> loan_;
};

/// Lends a View to code that takes Kokkos Views or pointers, such as `Kokkos::sort` or cuBLAS. It
/// waits for started chains.
template <millrace_view V>
[[nodiscard]] Loan<typename V::plain_type> lend(const V& view) {
  detail::wait_for_started_chains();
  return {detail::ViewAccess::owning(view), detail::begin_loan(detail::ViewAccess::use(view))};
}
/// Takes a Kokkos View too, so that generic code can lend both kinds.
template <kokkos_view Plain>
[[nodiscard]] Loan<Plain> lend(const Plain& view) {
  return {view, nullptr};
}

/// Says that a View's values are no longer needed, so that its pages need not be copied. Each
/// element has an unspecified value until it is written by a Kokkos loop that captures a millrace
/// View of it by value, by `deep_copy`, or through a later loan. It does nothing to a View with
/// gaps. It saves no copies for one that is lent, or after `view()` or `data()`.
template <millrace_view V>
void discard(const V& view) {
  static_assert(!std::is_const_v<typename V::value_type>,
                "millrace: discard changes a View's values, so its elements must not be const");
  if (view.span_is_contiguous()) detail::discard_values(detail::ViewAccess::use(view));
}
/// Does nothing, so that generic code can take both kinds of View.
template <kokkos_view Plain>
void discard(const Plain& /*view*/) {}

namespace detail {

/// A window or a solver has the array on loan.
template <millrace_view Data>
struct ArrayTraits<Data> : ArrayTraits<typename std::remove_cvref_t<Data>::plain_type> {
  using Paged = std::remove_cvref_t<Data>;

  static Storage describe(const Paged& view) {
    Storage storage = ArrayTraits<typename Paged::plain_type>::describe(ViewAccess::plain(view));
    if (auto loan = begin_loan(ViewAccess::use(view))) {
      storage.label = view.label();
      storage.owner = std::move(loan);
      storage.owner_type = nullptr;
      storage.owner_bytes = 0;
    }
    return storage;
  }
};

}  // namespace detail
}  // namespace millrace
