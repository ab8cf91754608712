#pragma once

#include "orbitals/mappers.hpp"

namespace millrace::orbitals {

/// The state while a region holds it. Kernels reach everything through `root`; Kokkos Kernels gets
/// Views of single members.
struct Resident {
  const Executor& exec;
  const DataRegion& region;
  Orbitals& host;
  Orbitals* root;

  /// The device's copy of a member of `host`, read as a matrix of another shape.
  template <class Member>
  [[nodiscard]] DeviceMatrix reshaped(const Member& member, Index rows, Index columns) const {
    return DeviceMatrix(region.device(member).data(), rows, columns);
  }

  [[nodiscard]] DeviceMatrix whole(const HostMatrix& member) const {
    return reshaped(member, member.extent(0), member.extent(1));
  }

  /// The part of a member that has something for each band.
  [[nodiscard]] DeviceMatrix part(const HostMatrix& member, Block block) const {
    const auto rows = static_cast<Index>(member.extent(0));
    return DeviceMatrix(region.device(member).data() + (block.first * rows), rows, block.count);
  }
  [[nodiscard]] DeviceArray<Complex*> part(const HostArray<Complex*>& member, Block block) const {
    return DeviceArray<Complex*>(region.device(member).data() + block.first, block.count);
  }

  /// What `count` orbitals use of a member that has room for one block.
  [[nodiscard]] DeviceMatrix leading(const HostMatrix& member, Index count) const {
    return part(member, {0, count});
  }
};

}  // namespace millrace::orbitals
