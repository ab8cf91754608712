#pragma once

#include "common/checkpoint_reader.hpp"
#include "laplace/settings.hpp"
#include "laplace/state.hpp"

namespace millrace::laplace {

/// The state in `checkpoint`, with which it completes `settings`. Throws if it contradicts a flag
/// that `app` was given. Only the size, the first field and the values of f are left to compare.
State resume_from(const apps::CheckpointReader& checkpoint, const CLI::App& app,
                  Settings& settings);

}  // namespace millrace::laplace
