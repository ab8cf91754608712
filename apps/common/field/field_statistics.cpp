// Combines the ranks' rows in the order of the rows, so that no result depends on the partition.
#include "common/field/field_statistics.hpp"

#include <zlib.h>

#include <algorithm>

#include "common/checkpoint/format.hpp"

namespace millrace::apps {

double mean_of(MpiSession& mpi, const Field2D& field) {
  const LocalRows& local = field.local_rows();
  // In double, a sum of millions of values would lose digits that the report prints.
  std::vector<long double> of_rows;
  for (Index i = local.unknowns.begin; i < local.unknowns.end; ++i) {
    long double of_row = 0;
    local.for_unknown_columns([&](Index j) { of_row += field(i, j); });
    of_rows.push_back(of_row);
  }
  long double sum = 0;
  for (int rank = 0; rank < mpi.size(); ++rank) {
    if (rank == mpi.rank()) {
      for (const long double of_row : of_rows) sum += of_row;
    }
    sum = mpi.broadcast(sum, rank);
  }
  return static_cast<double>(sum / (local.nx * local.ny * std::max<Index>(local.nz, 1)));
}

ColourScale range_of(MpiSession& mpi, const Field2D& field) {
  std::vector<double> ends;
  for (const auto& [low, high] :
       mpi.gather(ColourScale::spanning(field.values(field.local_rows().owned())))) {
    ends.insert(ends.end(), {low, high});
  }
  return ColourScale::spanning(ends);
}

std::uint32_t checksum_of(MpiSession& mpi, const Field2D& field) {
  struct Piece {
    uLong checksum;
    z_off_t bytes;
  };
  const auto own = std::as_bytes(field.values(field.local_rows().owned()));
  uLong checksum = 0;
  for (const Piece& piece : mpi.gather(Piece{checksum_of(own), std::ssize(own)})) {
    checksum = crc32_combine(checksum, piece.checksum, piece.bytes);
  }
  return checksum;
}

}  // namespace millrace::apps
