#pragma once

/// \file
/// Keeps the modification flags of a Kokkos::DualView right when its host side is used or mapped.

#include <millrace/core/detail/storage.hpp>

namespace millrace::detail {

/// Brings the host side of a DualView up to date for a window, and marks it as modified if the
/// window may write.
/// \throws ArgumentError if its device side was modified while the host side is mapped.
void use_host_side(const Storage& storage, bool writes);

/// Marks the host side as modified, before mapped data comes back to it.
/// \throws ArgumentError if its device side was modified meanwhile.
void return_to_host_side(DualFlags& flags, const std::string& label);

}  // namespace millrace::detail
