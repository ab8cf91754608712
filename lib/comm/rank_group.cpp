// Passes a failed rank's exception to the other ranks, and checks that their arguments agree.
#include "comm/rank_group.hpp"

#include <fmt/core.h>

#include <array>
#include <millrace/core/error.hpp>
#include <utility>

namespace millrace::detail {

void RankGroup::run_and_catch(const std::function<void()>& work, FailureLevel level) {
  if (is_single_rank()) return work();
  try {
    if (!failure_) work();
  } catch (...) {
    failure_ = std::current_exception();
    level_ = level;
  }
}

void RankGroup::run_collective(const std::function<void()>& work) {
  run_and_catch(work, FailureLevel::low);
  check_errors();
}

bool RankGroup::is_state_lost(const std::exception_ptr& error) const {
  if (!is_single_rank()) return state_is_lost_;
  try {
    std::rethrow_exception(error);
  } catch (const DeviceError&) {
    return true;
  } catch (...) {
    return false;
  }
}

AllreduceValue RankGroup::allreduce(AllreduceValue value) {
  if (is_single_rank()) return value;
  const auto failed = ranks_.communicator()->find_failure(level_, value);
  state_is_lost_ = failed && failed->level == FailureLevel::high;
  if (failed) throw_on_all_ranks(failed->rank);
  return value;
}

void RankGroup::throw_on_all_ranks(int failed_rank) {
  std::array<char, 1024> message{};
  const std::exception_ptr failure = std::exchange(failure_, nullptr);
  level_ = FailureLevel::none;
  if (failed_rank == ranks_.rank()) {
    std::string text;
    try {
      std::rethrow_exception(failure);
    } catch (const std::exception& error) {
      text = error.what();
    } catch (...) {
      text = "an exception of unknown type";
    }
    constexpr std::string_view prefix = "millrace: ";
    text.copy(message.data(), message.size() - 1, text.starts_with(prefix) ? prefix.size() : 0);
  }
  ranks_.communicator()->broadcast(failed_rank, std::as_writable_bytes(std::span(message)));
  if (failure) std::rethrow_exception(failure);
  throw RankError(fmt::format("on rank {}: {}", failed_rank, message.data()));
}

void RankGroup::require_same(const std::vector<NamedValue>& values) const {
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
