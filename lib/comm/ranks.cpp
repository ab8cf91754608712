// The members of `Ranks`, and the allreduce by which the ranks find out that one has failed.
#include <algorithm>
#include <millrace/comm/detail/communicator.hpp>

namespace millrace {

int Ranks::rank() const { return communicator_ ? communicator_->rank : 0; }

int Ranks::size() const { return communicator_ ? communicator_->size : 1; }

Ranks::Share Ranks::share(Index layers) const {
  const Index each = layers / size();
  const Index spare = layers % size();
  return {(each * rank()) + std::min<Index>(rank(), spare), each + (rank() < spare ? 1 : 0)};
}

Ranks::Traffic Ranks::traffic() const { return communicator_ ? communicator_->traffic : Traffic{}; }

std::optional<detail::RankFailure> detail::Communicator::find_failure(
    FailureLevel own, AllreduceValue& value, const std::function<void()>& poll) {
  if (own != FailureLevel::none) value.least = rank - (static_cast<Index>(own) * size);
  RequestHandle request = start_allreduce(value);
  while (poll && !request->is_done()) poll();
  request.reset();
  if (value.least >= 0) return std::nullopt;
  return RankFailure{static_cast<int>((value.least + (Index{2} * size)) % size),
                     value.least < -size ? FailureLevel::high : FailureLevel::low};
}

}  // namespace millrace
