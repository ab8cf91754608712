#pragma once

#include <optional>
#include <vector>

#include "pipeline/lodging.hpp"

namespace millrace::detail {

/// Has some whole arrays in the space's memory for one call of a solver. What is there already is
/// used where it is. If it is destroyed unfinished, nothing is copied back.
class Residents {
 public:
  explicit Residents(Context context) : context_(std::move(context)) {}

  /// \throws ArgumentError if the array does not suit the space.
  void add(const Storage& storage, Direction direction);
  /// Moves those that were added.
  void settle();

  [[nodiscard]] std::size_t size() const { return stages_.size(); }
  [[nodiscard]] const Declaration* declaration(std::size_t number) const {
    return stages_[number].uses.front().declaration;
  }
  [[nodiscard]] const StridedArray& array(std::size_t number) const {
    return declaration(number)->storage.array;
  }

  void finish();

 private:
  Context context_;
  std::vector<SharedDeclaration> declarations_;
  /// One for each array, which covers all of it.
  std::vector<Stage> stages_;
  std::optional<Lodging> lodging_;
};

/// Whether an array is in host memory, and no region holds it.
bool is_on_host(const Context& context, const Storage& storage);

}  // namespace millrace::detail
