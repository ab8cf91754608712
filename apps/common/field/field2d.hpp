// A field of doubles in host memory, as a 2D array of which each rank stores a range of rows.
#pragma once

#include <millrace/core/detail/interval.hpp>
#include <span>
#include <utility>
#include <vector>

#include "common/io/mapped_file.hpp"

namespace millrace::apps {

/// The numbers of rows and columns of unknowns. A border of one cell surrounds them.
struct GridSize {
  Index nx = 0;
  Index ny = 0;
  /// The unknowns along a third dimension, or 0 in 2D. A row then holds a whole plane.
  Index nz = 0;

  /// Returns the counts of unknowns, each with `border` more cells at both ends.
  [[nodiscard]] std::vector<Index> shape(Index border = 0) const {
    std::vector<Index> all{nx + (2 * border), ny + (2 * border)};
    if (nz > 0) all.push_back(nz + (2 * border));
    return all;
  }
  /// Returns how many places in a row lie between two neighbours along the second dimension.
  [[nodiscard]] Index depth() const { return nz > 0 ? nz + 2 : 1; }
  /// Calls `use` with the place of each unknown in a row.
  template <class Use>
  void for_unknown_columns(const Use& use) const {
    for (Index j = 1; j <= ny; ++j) {
      for (Index k = nz > 0 ? 1 : 0; k <= nz; ++k) use((j * depth()) + k);
    }
  }

  bool operator==(const GridSize&) const = default;
};

/// The size of a grid, and the rows that one rank has of it. Row 0 is the grid's upper border.
struct LocalRows : GridSize {
  /// The rows of unknowns that this rank updates.
  detail::Interval unknowns;

  static LocalRows whole(const GridSize& size) { return {size, {1, size.nx + 1}}; }

  [[nodiscard]] Index columns() const { return (ny + 2) * depth(); }
  /// Returns the rows in memory: the unknowns, and one ghost or border row above and below.
  [[nodiscard]] detail::Interval stored() const { return {unknowns.begin - 1, unknowns.end + 1}; }
  /// Returns the rows that no other rank owns: the unknowns, and any border row next to them.
  [[nodiscard]] detail::Interval owned() const {
    return {unknowns.begin == 1 ? 0 : unknowns.begin,
            unknowns.end == nx + 1 ? nx + 2 : unknowns.end};
  }
  /// Returns the offset of `row`, in bytes, in an array of the whole grid.
  [[nodiscard]] std::size_t offset_of(Index row) const { return row * columns() * sizeof(double); }
};

/// The stored rows of one rank. It is indexed by the rows and columns of the whole grid.
class Field2D {
 public:
  /// Allocates a field of zeros.
  explicit Field2D(const LocalRows& local)
      : local_(local),
        memory_(MappedFile::anonymous(local.offset_of(local.stored().size()))),
        data_(reinterpret_cast<double*>(memory_.bytes().data())) {}
  /// Uses the memory of a mapped file that ends with an array of the whole grid.
  Field2D(const LocalRows& local, MappedFile file)
      : local_(local),
        memory_(std::move(file)),
        data_(reinterpret_cast<double*>(memory_.bytes().last(local.offset_of(local.nx + 2)).data() +
                                        local.offset_of(local.stored().begin))) {}

  [[nodiscard]] const LocalRows& local_rows() const { return local_; }

  double& operator()(Index i, Index j) { return data_[start_of(i) + j]; }
  double operator()(Index i, Index j) const { return data_[start_of(i) + j]; }

  [[nodiscard]] std::span<double> values() { return {data_, start_of(local_.stored().end)}; }
  [[nodiscard]] std::span<const double> values(const detail::Interval& rows) const {
    return {data_ + start_of(rows.begin), data_ + start_of(rows.end)};
  }

 private:
  [[nodiscard]] std::size_t start_of(Index row) const {
    return (row - local_.stored().begin) * local_.columns();
  }

  LocalRows local_;
  MappedFile memory_;
  double* data_;
};

}  // namespace millrace::apps
