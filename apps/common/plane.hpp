#pragma once

#include <millrace/core/detail/interval.hpp>
#include <span>
#include <utility>

#include "common/mapping.hpp"

namespace millrace::apps {

/// The rows and columns of a grid's unknowns. It has a border of one cell around them.
struct GridSize {
  Index nx = 0;
  Index ny = 0;

  bool operator==(const GridSize&) const = default;
};

/// What one rank has of a grid.
struct Part : GridSize {
  /// Its rows of unknowns.
  detail::Interval unknowns;

  static Part whole(const GridSize& size) { return {size, {1, size.nx + 1}}; }

  [[nodiscard]] Index columns() const { return ny + 2; }
  /// Those in memory: the unknowns, and one above and below.
  [[nodiscard]] detail::Interval held() const { return {unknowns.begin - 1, unknowns.end + 1}; }
  /// Those that are no other rank's: the unknowns, and the grid's border where it is next to them.
  [[nodiscard]] detail::Interval owned() const {
    return {unknowns.begin == 1 ? 0 : unknowns.begin,
            unknowns.end == nx + 1 ? nx + 2 : unknowns.end};
  }
  /// The bytes before `row` in an array of the whole grid.
  [[nodiscard]] std::size_t offset_of(Index row) const { return row * columns() * sizeof(double); }
};

/// The held rows of a part, in host memory. Its indices are those of the whole grid.
class Plane {
 public:
  /// Zeros.
  explicit Plane(const Part& part)
      : part_(part),
        memory_(Mapping::anonymous(part.offset_of(part.held().size()))),
        data_(reinterpret_cast<double*>(memory_.bytes().data())) {}
  /// In a file that ends with an array of the whole grid.
  Plane(const Part& part, Mapping file)
      : part_(part),
        memory_(std::move(file)),
        data_(reinterpret_cast<double*>(memory_.bytes().last(part.offset_of(part.nx + 2)).data() +
                                        part.offset_of(part.held().begin))) {}

  [[nodiscard]] const Part& part() const { return part_; }

  double& operator()(Index i, Index j) { return data_[place_of(i) + j]; }
  double operator()(Index i, Index j) const { return data_[place_of(i) + j]; }

  [[nodiscard]] std::span<double> values() { return {data_, place_of(part_.held().end)}; }
  [[nodiscard]] std::span<const double> values(const detail::Interval& rows) const {
    return {data_ + place_of(rows.begin), data_ + place_of(rows.end)};
  }

 private:
  [[nodiscard]] std::size_t place_of(Index row) const {
    return (row - part_.held().begin) * part_.columns();
  }

  Part part_;
  Mapping memory_;
  double* data_;
};

}  // namespace millrace::apps
