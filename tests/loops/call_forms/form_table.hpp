// The table of call forms. A call form is one way to call a Kokkos loop. It is written once, as a
// function template over a `FormRunner`, and runs both on Views and on windows.
#pragma once

#include "loops/call_forms/form_runner.hpp"

namespace millrace::test::forms {

/// Every loop that is not empty has arrays of at least twice this size.
inline constexpr std::size_t small_limit = 64 << 10;

using Team = Kokkos::TeamPolicy<>::member_type;
inline constexpr int team_threads = detail::runs_on_host<Space> ? 1 : 64;

struct FormSizes {
  /// The value of `size()` in the form. With zero, the form's loops are empty.
  int size = 20'001;
  /// A chunk size that gives three chunks or more along any index. The default leaves a last chunk
  /// of one iteration.
  Index chunk = 2500;
};
inline constexpr FormSizes empty_range{.size = 0};

struct Form {
  const char* name;
  void (*on_views)(OnViews&);
  void (*on_windows)(OnWindows&);
  FormSizes sizes = {};
  /// Whether its windows own host arrays, which a GPU streams in every setting.
  bool owns_arrays = false;
};

/// Expands to the first three fields of a `Form`.
// NOLINTNEXTLINE(bugprone-macro-parentheses): the name is a template's.
#define MILLRACE_FORM(name) #name, name<OnViews>, name<OnWindows>

std::vector<Form> for_forms();
std::vector<Form> reduce_forms();
std::vector<Form> scan_forms();
std::vector<Form> window_forms();
std::vector<Form> callback_forms();
/// Defined only where Kokkos Kernels is installed.
std::vector<Form> kernels_forms();

}  // namespace millrace::test::forms
