// Keeps the scratch arrays that several passes of a chain share on the device between them.
#pragma once

#include <optional>
#include <span>

#include "pipeline/job_array.hpp"
#include "pipeline/lodging.hpp"

namespace millrace::detail {

class HeldScratch {
 public:
  /// Gives the device copies of `groups` with the host's values, and points their windows at them.
  HeldScratch(const Context& executor, const Instance& instance, std::span<Stage> stages,
              std::span<const JobArray> groups, Purpose mode);

  void finish() {
    if (mapping_) mapping_->finish({});
  }

 private:
  std::optional<Lodging> mapping_;
};

}  // namespace millrace::detail
