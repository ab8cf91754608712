#pragma once

/// \file
/// Lets code without a View's type ask how many Views share its allocation.

#include <memory>
#include <utility>

namespace millrace::detail {

/// The deleter of a `shared_ptr` to a View, which keeps that View alive.
struct CountedView {
  std::shared_ptr<const void> view;
  int (*use_count)(const void* view);

  void operator()(const void* /*view*/) { view.reset(); }
};

/// Returns a pointer to the same `View`, for which `view_use_count` works.
template <class View>
std::shared_ptr<const void> counted_view(std::shared_ptr<const void> view) {
  const void* const address = view.get();
  const auto use_count = [](const void* one) -> int {
    return static_cast<const View*>(one)->use_count();
  };
  return {address, CountedView{std::move(view), use_count}};
}

/// Returns 0 for an unmanaged View, and for a pointer that is not from `counted_view`.
inline int view_use_count(const std::shared_ptr<const void>& view) {
  const auto* const counted = std::get_deleter<CountedView>(view);
  return counted != nullptr ? counted->use_count(view.get()) : 0;
}

}  // namespace millrace::detail
