// A 2D field of doubles in host memory, of which each rank stores a range of rows.
#pragma once

#include <millrace/core/detail/interval.hpp>
#include <span>
#include <utility>

#include "common/io/mapped_file.hpp"

namespace millrace::apps {

/// The numbers of rows and columns of unknowns. A border of one cell surrounds them.
struct GridSize {
  Index nx = 0;
  Index ny = 0;

  bool operator==(const GridSize&) const = default;
};

/// The size of a grid, and the rows that one rank has of it. Row 0 is the grid's upper border.
struct LocalRows : GridSize {
  /// The rows of unknowns that this rank updates.
  detail::Interval unknowns;

  static LocalRows whole(const GridSize& size) { return {size, {1, size.nx + 1}}; }

  [[nodiscard]] Index columns() const { return ny + 2; }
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
