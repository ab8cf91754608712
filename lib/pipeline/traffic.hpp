#pragma once

#include "pipeline/job_array.hpp"

namespace millrace::detail {

/// What must cross the link if `array` is streamed.
Traffic traffic_of(const JobArray& array);

}  // namespace millrace::detail
