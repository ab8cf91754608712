#pragma once

#include <millrace/core/error.hpp>

#include "pipeline/stage.hpp"

namespace millrace::detail {

/// Explains a fault of `use` in the chunk `range` of `stage`, where it stood for `binding`.
AccessError access_error(const Stage& stage, const Use& use, const Fault& fault, const Box& range,
                         const Binding& binding);

/// For elements that have changed under a `trusted` use.
AccessError write_error(const Stage& stage, const Use& use);

}  // namespace millrace::detail
