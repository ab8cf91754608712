// The members of `Ranks`, and the allreduce by which the ranks find out that one has failed.
#include <algorithm>
#include <millrace/comm/detail/communicator.hpp>

namespace millrace {

int Ranks::rank() const { return peers_ ? peers_->rank : 0; }

int Ranks::size() const { return peers_ ? peers_->size : 1; }

Ranks::Share Ranks::share(Index layers) const {
  const Index each = layers / size();
  const Index spare = layers % size();
  return {(each * rank()) + std::min<Index>(rank(), spare), each + (rank() < spare ? 1 : 0)};
}

Ranks::Traffic Ranks::traffic() const { return peers_ ? peers_->traffic : Traffic{}; }

std::optional<detail::RankFailure> detail::Peers::find_failure(FailureLevel own, Vote& value,
                                                               const std::function<void()>& poll) {
  if (own != FailureLevel::none) value.least = rank - (static_cast<Index>(own) * size);
  Pending request = reduce(value);
  while (poll && !request->is_done()) poll();
  request.reset();
  if (value.least >= 0) return std::nullopt;
  return RankFailure{static_cast<int>((value.least + (Index{2} * size)) % size),
                     value.least < -size ? FailureLevel::high : FailureLevel::low};
}

}  // namespace millrace
