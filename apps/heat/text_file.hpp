// The text input of millrace-heat: a line `# nx ny`, and then nx rows of ny finite numbers.
#pragma once

#include <string>
#include <string_view>

#include "common/field/field2d.hpp"

namespace millrace::heat {

/// The constructor and `copy_to` throw, with the line number, if the text has another form.
class TextGrid {
 public:
  /// `text` is the content of the file `name`, and must outlive this object.
  TextGrid(std::string_view text, std::string name);

  [[nodiscard]] apps::GridSize size() const { return size_; }
  /// Parses only the rows that `field` stores, and merely counts the words of the others.
  void copy_to(apps::Field2D& field) const;

 private:
  std::string_view text_;
  std::string name_;
  apps::GridSize size_;
};

}  // namespace millrace::heat
