#include "common/summaries.hpp"

#include <zlib.h>

#include "common/checkpoint_format.hpp"

namespace millrace::apps {

double mean_of(World& world, const Plane& plane) {
  const Part& part = plane.part();
  // In double, a sum of millions of values would lose digits that the report prints.
  std::vector<long double> of_rows;
  for (Index i = part.unknowns.begin; i < part.unknowns.end; ++i) {
    long double of_row = 0;
    for (Index j = 1; j <= part.ny; ++j) of_row += plane(i, j);
    of_rows.push_back(of_row);
  }
  long double sum = 0;
  for (int rank = 0; rank < world.size(); ++rank) {
    if (rank == world.rank()) {
      for (const long double of_row : of_rows) sum += of_row;
    }
    sum = world.broadcast(sum, rank);
  }
  return static_cast<double>(sum / (part.nx * part.ny));
}

ColourScale range_of(World& world, const Plane& plane) {
  std::vector<double> ends;
  for (const auto& [low, high] :
       world.gather(ColourScale::spanning(plane.values(plane.part().owned())))) {
    ends.insert(ends.end(), {low, high});
  }
  return ColourScale::spanning(ends);
}

std::uint32_t checksum_of(World& world, const Plane& plane) {
  struct Piece {
    uLong checksum;
    z_off_t bytes;
  };
  const auto own = std::as_bytes(plane.values(plane.part().owned()));
  uLong checksum = 0;
  for (const Piece& piece : world.gather(Piece{checksum_of(own), std::ssize(own)})) {
    checksum = crc32_combine(checksum, piece.checksum, piece.bytes);
  }
  return checksum;
}

}  // namespace millrace::apps
