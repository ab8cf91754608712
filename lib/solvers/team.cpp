#include "solvers/team.hpp"

#include <fmt/core.h>

#include <array>
#include <millrace/core/error.hpp>
#include <utility>

namespace millrace::detail {

void Team::together(const std::function<void()>& work) {
  if (is_alone()) return work();
  try {
    if (!failure_) work();
  } catch (...) {
    failure_ = std::current_exception();
  }
  meet();
}

void Team::attempt(const std::function<void()>& work) {
  if (is_alone()) return work();
  try {
    if (!failure_) work();
  } catch (...) {
    failure_ = std::current_exception();
    failed_attempt_ = true;
  }
}

bool Team::is_spoiled(const std::exception_ptr& error) const {
  if (!is_alone()) return spoiled_;
  try {
    std::rethrow_exception(error);
  } catch (const DeviceError&) {
    return true;
  } catch (...) {
    return false;
  }
}

Vote Team::join(Vote vote) {
  if (is_alone()) return vote;
  // Failed attempts come first, and then the lowest rank.
  const int size = ranks_.size();
  if (failure_) vote.least = ranks_.rank() - (Index{failed_attempt_ ? 2 : 1} * size);
  ranks_.peers()->reduce(vote).reset();
  spoiled_ = vote.least < -size;
  if (vote.least < 0) raise(static_cast<int>((vote.least + (Index{2} * size)) % size));
  return vote;
}

void Team::raise(int culprit) {
  std::array<char, 1024> message{};
  const std::exception_ptr failure = std::exchange(failure_, nullptr);
  failed_attempt_ = false;
  if (culprit == ranks_.rank()) {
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
  ranks_.peers()->broadcast(culprit, std::as_writable_bytes(std::span(message)));
  if (failure) std::rethrow_exception(failure);
  throw RankError(fmt::format("on rank {}: {}", culprit, message.data()));
}

void Team::require_same(const std::vector<Term>& terms) const {
  if (is_alone()) return;
  // Of one size whatever the terms, as ranks may even be in different calls.
  std::array<double, 24> own{};
  for (std::size_t t = 0; t < terms.size(); ++t) own.at(t) = terms[t].value;
  const auto all = gather(own);
  for (std::size_t t = 0; t < terms.size(); ++t) {
    for (std::size_t rank = 1; rank < all.size(); ++rank) {
      if (all[rank][t] == all[0][t]) continue;
      throw ArgumentError(fmt::format("all ranks must agree in {}, but ranks 0 and {} differ",
                                      terms[t].name, rank));
    }
  }
}

}  // namespace millrace::detail
