// Records the user's data around a call that may fail, to check that no value became wrong.
#pragma once

#include <algorithm>
#include <millrace/core/error.hpp>
#include <string>
#include <vector>

namespace millrace::test {

/// The user's data before and after a call: its elements, results, lengths and pointers.
struct CallOutcome {
  using Values = std::vector<double>;

  /// The message of the `Error` that was thrown, if any.
  std::string error;
  Values before;
  /// Correct intermediate values, which a call that runs in place may leave behind.
  std::vector<Values> intermediate;
  Values right;
  Values after;

  template <class Call>
  void record_error_of(const Call& call) {
    try {
      call();
    } catch (const Error& thrown) {
      error = thrown.what();
    }
  }

  [[nodiscard]] bool succeeded() const { return error.empty() && after == right; }

  [[nodiscard]] bool is_old_or_right() const {
    for (std::size_t i = 0; i < after.size(); ++i) {
      const auto has_it = [&](const Values& values) { return values[i] == after[i]; };
      if (!has_it(before) && !has_it(right) && std::ranges::none_of(intermediate, has_it))
        return false;
    }
    return true;
  }
};

}  // namespace millrace::test
