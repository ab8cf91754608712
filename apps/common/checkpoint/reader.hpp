// Reads the checkpoint from which a run resumes.
#pragma once

#include <filesystem>

#include "common/checkpoint/format.hpp"
#include "common/mpi/mpi_session.hpp"

namespace millrace::apps {

class CheckpointReader {
 public:
  /// Throws unless the file is a checkpoint of `app`.
  CheckpointReader(const std::filesystem::path& path, std::string_view app);

  [[nodiscard]] const CheckpointHeader& header() const { return header_; }
  [[nodiscard]] StateReader state() const { return {header_.state, name_}; }

  /// Throws because the checkpoint contradicts the command line. `what` describes the saved run, as
  /// in "with --omega 1.5".
  [[noreturn]] void throw_mismatch(const std::string& what) const;
  void require_size(const GridSize& size) const;

  /// Copies the saved field to `field`, and throws if it is damaged. If `has_initial` is set,
  /// `field` must hold the initial field of the saved run on entry. This call is collective.
  void load(MpiSession& mpi, Field2D& field, bool has_initial) &&;

 private:
  std::string name_;
  MappedFile file_;
  CheckpointHeader header_;
};

}  // namespace millrace::apps
