// The errors for a loop that accessed a window out of bounds, or wrote to one declared read-only.
#pragma once

#include <millrace/core/error.hpp>

#include "engine/access/stage.hpp"

namespace millrace::detail {

/// The error for `fault`, which happened in the iterations `range` while `use` had `binding`.
AccessError access_error(const Stage& stage, const WindowUse& use, const BoundsFault& fault,
                         const Box& range, const Binding& binding);

/// The error for a write through a window that `only` lists as `to`.
AccessError write_error(const Stage& stage, const WindowUse& use);

}  // namespace millrace::detail
