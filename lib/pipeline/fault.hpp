#pragma once

#include <millrace/core/error.hpp>
#include <millrace/pipeline/detail/job.hpp>

namespace millrace::detail {

/// Explains a fault of `use` in the chunk `range` of `stage`, where it held the indices `held`.
AccessError access_error(const Stage& stage, const Use& use, const Fault& fault, const Box& range,
                         const Box& held);

}  // namespace millrace::detail
