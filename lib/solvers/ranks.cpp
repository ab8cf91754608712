#include <algorithm>

#include "solvers/peers.hpp"

namespace millrace {

int Ranks::rank() const { return peers_ ? peers_->rank : 0; }

int Ranks::size() const { return peers_ ? peers_->size : 1; }

Ranks::Share Ranks::share(Index layers) const {
  const Index each = layers / size();
  const Index spare = layers % size();
  return {(each * rank()) + std::min<Index>(rank(), spare), each + (rank() < spare ? 1 : 0)};
}

Ranks::Traffic Ranks::traffic() const { return peers_ ? peers_->traffic : Traffic{}; }

}  // namespace millrace
