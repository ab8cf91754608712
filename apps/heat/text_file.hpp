#pragma once

#include <string>
#include <string_view>

#include "common/plane.hpp"

namespace millrace::heat {

/// A line `# nx ny`, and then nx rows of ny finite numbers. Its calls throw with the line and the
/// cause if the text is not that.
class TextGrid {
 public:
  /// `text` is that of the file `name`, and must outlive this.
  TextGrid(std::string_view text, std::string name);

  [[nodiscard]] apps::GridSize size() const { return size_; }
  /// Converts only the rows that `plane` holds, and counts the words of the others.
  void copy_to(apps::Plane& plane) const;

 private:
  std::string_view text_;
  std::string name_;
  apps::GridSize size_;
};

}  // namespace millrace::heat
