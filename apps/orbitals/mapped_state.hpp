// Access to the device's copy of the app's state while a `DataRegion` maps it.
#pragma once

#include "orbitals/mappers.hpp"

namespace millrace::orbitals {

/// Kernels reach every array through the device pointer `root`. Kokkos Kernels instead gets Views
/// of single members, which the functions below make from the members of `host`.
struct MappedState {
  const Executor& exec;
  const DataRegion& region;
  Orbitals& host;
  Orbitals* root;

  /// Returns the device's copy of a member, read as a matrix of another shape.
  template <class Member>
  [[nodiscard]] DeviceMatrix reshaped(const Member& member, Index rows, Index columns) const {
    return DeviceMatrix(region.device(member).data(), rows, columns);
  }

  [[nodiscard]] DeviceMatrix whole(const HostMatrix& member) const {
    return reshaped(member, member.extent(0), member.extent(1));
  }

  /// Returns the columns or elements of `block`, from a member that has one for each band.
  [[nodiscard]] DeviceMatrix block_of(const HostMatrix& member, Block block) const {
    const auto rows = static_cast<Index>(member.extent(0));
    return DeviceMatrix(region.device(member).data() + (block.first * rows), rows, block.count);
  }
  [[nodiscard]] DeviceArray<Complex*> block_of(const HostArray<Complex*>& member,
                                               Block block) const {
    return DeviceArray<Complex*>(region.device(member).data() + block.first, block.count);
  }

  /// Returns the first `count` columns of a member that has room for one block.
  [[nodiscard]] DeviceMatrix leading(const HostMatrix& member, Index count) const {
    return block_of(member, {0, count});
  }
};

}  // namespace millrace::orbitals
