// The host volumes of a run. With an output file they lie on disk, and may exceed the memory.
#pragma once

#include <optional>
#include <vector>

#include "common/io/npy.hpp"
#include "common/io/output_file.hpp"
#include "stencil/kernels.hpp"
#include "stencil/settings.hpp"

namespace millrace::stencil {

class Volumes {
 public:
  /// Reads or makes the input. Kokkos must be initialised.
  explicit Volumes(const Settings& settings);

  [[nodiscard]] const apps::ArrayFormat& format() const { return format_; }
  [[nodiscard]] const Problem& problem() const { return problem_; }
  /// Returns the same problem with a separate result volume, which exists only under `--compare`.
  [[nodiscard]] const Problem& plain_problem() const { return plain_problem_; }

  /// Commits the output file, if there is one.
  void commit();

 private:
  std::byte* keep(apps::MappedFile mapping);

  apps::ArrayFormat format_;
  std::optional<apps::OutputFile> output_;
  std::vector<apps::MappedFile> mappings_;
  Problem problem_;
  Problem plain_problem_;
};

}  // namespace millrace::stencil
