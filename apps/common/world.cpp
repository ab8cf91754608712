#include "common/world.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <stdexcept>

namespace millrace::apps {
namespace {

constexpr int no_failure = std::numeric_limits<int>::max();
/// For so long a rank that has failed waits for the others, which may be waiting for it elsewhere.
constexpr double patience_seconds = 10;

}  // namespace

World::World([[maybe_unused]] bool wanted) {
#ifdef MILLRACE_HAS_MPI
  if (wanted) network_ = start_mpi();
#endif
  if (network_) ranks_ = network_->ranks();
}

void World::agree() {
  if (!network_) return;
  const int vote =
      network_->least(no_failure, std::numeric_limits<double>::infinity()).value_or(no_failure);
  if (vote == no_failure) return;
  culprit_ = vote % size();
  throw std::runtime_error("another rank has failed");
}

std::string World::broadcast(std::string text) {
  text.resize(broadcast(text.size()));
  if (network_) network_->broadcast(std::as_writable_bytes(std::span(text)), 0);
  return text;
}

bool World::any(bool own) {
  const std::vector<int> all = gather(own ? 1 : 0);
  return std::find(all.begin(), all.end(), 1) != all.end();
}

double World::sum_on_node(double own) {
  agree();
  return network_ ? network_->sum_on_node(own) : own;
}

std::vector<std::uint8_t> World::concatenate(std::vector<std::uint8_t> own) {
  if (!network_) return own;
  const std::vector<int> counts = gather(static_cast<int>(own.size()));
  std::vector<std::uint8_t> all(leads() ? std::reduce(counts.begin(), counts.end()) : 0);
  agree();
  network_->concatenate(std::as_bytes(std::span(own)), counts,
                        reinterpret_cast<std::byte*>(all.data()));
  return all;
}

int World::fail(bool is_echo, const std::function<int()>& explain) {
  if (!network_) return explain();
  if (!culprit_) {
    const auto vote = network_->least(rank() + (is_echo ? size() : 0), patience_seconds);
    if (!vote) network_->abort(explain());
    culprit_ = vote.value_or(0) % size();
  }
  int code = *culprit_ == rank() ? explain() : 0;
  network_->broadcast(std::as_writable_bytes(std::span(&code, 1)), *culprit_);
  return code;
}

}  // namespace millrace::apps
