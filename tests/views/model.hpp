// Applies random operations to millrace Views and to plain host Views, and compares the two.
#pragma once

#include <cstdint>
#include <millrace/core/index.hpp>
#include <string>

namespace millrace::test {

struct FaultState;

struct ModelOptions {
  std::uint64_t seed = 0;
  int steps = 0;
  /// If set, each step is repeated with a failure at one call of this device after another.
  FaultState* faults = nullptr;
  /// Whether no other thread uses the device, so that the resident bytes are known.
  bool is_alone = true;
};

/// What the runs have exercised.
struct ModelCoverage {
  Index loops = 0;
  /// The loops that took spilled pages through device buffers.
  Index streamed = 0;
  /// Those of them that then wrote outside the buffers.
  Index strayed = 0;
  Index failures = 0;
};

/// Returns the first difference from the model, or an empty string. It leaves a budget set.
std::string run_view_model(const ModelOptions& options, ModelCoverage& coverage);

}  // namespace millrace::test
