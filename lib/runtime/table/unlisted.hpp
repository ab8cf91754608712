#pragma once

#include <utility>
#include <vector>

#include "runtime/table/attach.hpp"

namespace millrace::detail {

/// Finds the pointers that no mapper lists among the bytes of an upload, and translates those that
/// lead into mapped data.
///
/// The map of an aggregate's members tells its pointers from its numbers. Any other word that
/// holds the address of a block's start or end is taken for a pointer. One that holds an address
/// inside a block is refused, as a large integer may have such a value by chance.
class UnlistedPointers {
 public:
  UnlistedPointers(Images& images, Draft& draft) : images_(&images), draft_(&draft) {}

  /// For a range in a block with a snapshot.
  /// \throws ArgumentError for a word that leads into mapped data and cannot be translated.
  void search(Block& block, Interval host);
  /// Adds what was found to the attachments of its blocks.
  void attach();

 private:
  /// A word at `offset` in a struct.
  struct Word {
    Block* block;
    const Type* type;
    Index address;
    Index offset;
  };

  void search(Block& block, const StructSnapshot::Array& array, Interval host);
  [[nodiscard]] bool is_taken_for_a_pointer(const Word& word);
  [[noreturn]] static void refuse(const Word& word, const Block& target);
  /// Makes the pointer's host value pending, as the device has to see it.
  void send(const Word& word, Attachment& attachment);

  Images* images_;
  Draft* draft_;
  std::vector<std::pair<Block*, Attachment>> found_;
};

}  // namespace millrace::detail
