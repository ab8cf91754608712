#pragma once

#include <filesystem>

#include "common/checkpoint_format.hpp"
#include "common/world.hpp"

namespace millrace::apps {

/// The checkpoint from which a run goes on.
class CheckpointReader {
 public:
  /// Throws with the cause unless the file is a checkpoint of `app`.
  CheckpointReader(const std::filesystem::path& path, std::string_view app);

  [[nodiscard]] const CheckpointHeader& header() const { return header_; }
  [[nodiscard]] StateReader state() const { return {header_.state, name_}; }

  /// Refuses the checkpoint, as the command line asks for something else than `what` it has.
  [[noreturn]] void refuse(const std::string& what) const;
  void require_size(const GridSize& size) const;

  /// Copies its field to `plane`, and throws if that is damaged. If `has_first`, the plane holds
  /// the field with which the run must have begun. It is collective.
  void load(World& world, Plane& plane, bool has_first) &&;

 private:
  std::string name_;
  Mapping file_;
  CheckpointHeader header_;
};

}  // namespace millrace::apps
