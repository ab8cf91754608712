#pragma once

#include <optional>
#include <span>

#include "pipeline/job_array.hpp"
#include "pipeline/lodging.hpp"

namespace millrace::detail {

/// Keeps the scratch that several passes share on the device, for as long as their chain runs. It
/// starts with the host's values.
class HeldScratch {
 public:
  /// Points the uses of `stages` that are members of `arrays` at the device.
  HeldScratch(const Context& executor, const Instance& instance, std::span<Stage> stages,
              std::span<const JobArray> arrays, Purpose purpose);

  void finish() {
    if (lodging_) lodging_->finish({});
  }

 private:
  std::optional<Lodging> lodging_;
};

}  // namespace millrace::detail
