// Passes a failed rank's exception to the other ranks, and checks that their arguments agree.
#include "solvers/team.hpp"

#include <fmt/core.h>

#include <array>
#include <millrace/core/error.hpp>
#include <utility>

namespace millrace::detail {

void Team::run_and_catch(const std::function<void()>& work, FailureLevel level) {
  if (is_alone()) return work();
  try {
    if (!failure_) work();
  } catch (...) {
    failure_ = std::current_exception();
    level_ = level;
  }
}

void Team::together(const std::function<void()>& work) {
  run_and_catch(work, FailureLevel::low);
  meet();
}

bool Team::is_spoiled(const std::exception_ptr& error) const {
  if (!is_alone()) return state_is_lost_;
  try {
    std::rethrow_exception(error);
  } catch (const DeviceError&) {
    return true;
  } catch (...) {
    return false;
  }
}

Vote Team::join(Vote value) {
  if (is_alone()) return value;
  const auto failed = ranks_.peers()->find_failure(level_, value);
  state_is_lost_ = failed && failed->level == FailureLevel::high;
  if (failed) throw_on_all_ranks(failed->rank);
  return value;
}

void Team::throw_on_all_ranks(int failed_rank) {
  std::array<char, 1024> message{};
  const std::exception_ptr failure = std::exchange(failure_, nullptr);
  level_ = FailureLevel::none;
  if (failed_rank == ranks_.rank()) {
    std::string_view text = "an exception of unknown type";
    try {
      std::rethrow_exception(failure);
    } catch (const std::exception& error) {
      text = error.what();
      constexpr std::string_view prefix = "millrace: ";
      if (text.starts_with(prefix)) text.remove_prefix(prefix.size());
      text.copy(message.data(), message.size() - 1);
    } catch (...) {
      text.copy(message.data(), message.size() - 1);
    }
  }
  ranks_.peers()->broadcast(failed_rank, std::as_writable_bytes(std::span(message)));
  if (failure) std::rethrow_exception(failure);
  throw RankError(fmt::format("on rank {}: {}", failed_rank, message.data()));
}

void Team::require_same(const std::vector<Term>& values) const {
  if (is_alone()) return;
  // The message has a fixed size, because the ranks may even be in different calls.
  std::array<double, 24> own{};
  for (std::size_t t = 0; t < values.size(); ++t) own.at(t) = values[t].value;
  const auto all = gather(own);
  for (std::size_t t = 0; t < values.size(); ++t) {
    for (std::size_t rank = 1; rank < all.size(); ++rank) {
      if (all[rank][t] == all[0][t]) continue;
      throw ArgumentError(fmt::format("all ranks must agree in {}, but ranks 0 and {} differ",
                                      values[t].name, rank));
    }
  }
}

}  // namespace millrace::detail
