// Runs a function at the end of a scope, also if an exception ends it.
#pragma once

#include <concepts>
#include <utility>

namespace millrace::detail {

template <std::invocable Function>
class ScopeExit {
 public:
  explicit ScopeExit(Function function) : function_(std::move(function)) {}
  ScopeExit(const ScopeExit&) = delete;
  ScopeExit& operator=(const ScopeExit&) = delete;
  ~ScopeExit() { function_(); }

 private:
  Function function_;
};

}  // namespace millrace::detail
