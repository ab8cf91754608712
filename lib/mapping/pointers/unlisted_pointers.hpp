// Finds the pointers in an upload that no mapper lists, and translates those into mapped data.
#pragma once

#include <utility>
#include <vector>

#include "mapping/pointers/attach.hpp"

namespace millrace::detail {

/// The member map of an aggregate tells its pointers from its numbers. Any other word that equals
/// the address of a block's start or end is treated as a pointer. A word that equals an address
/// inside a block is an error, because a large integer may have such a value by chance.
class UnlistedPointers {
 public:
  UnlistedPointers(DevicePointerValues& values, Transaction& transaction)
      : values_(&values), transaction_(&transaction) {}

  /// Searches a range of a block that has a snapshot.
  /// \throws ArgumentError for a word that points into mapped data and cannot be translated.
  void search(MappedBlock& block, Interval host);
  /// Adds the pointers that `search` has found to the attachments of their blocks.
  void attach();

 private:
  /// A word at `offset` in a struct.
  struct Word {
    MappedBlock* block;
    const TypeDescriptor* type;
    Index address;
    Index offset;
  };

  void search(MappedBlock& block, const StructSnapshot::Array& array, Interval host);
  [[nodiscard]] bool is_taken_for_a_pointer(const Word& word);
  [[noreturn]] static void refuse(const Word& word, const MappedBlock& target);
  /// Translates the pointer's host value to the device, and makes that the pending value.
  void send(const Word& word, Attachment& attachment);

  DevicePointerValues* values_;
  Transaction* transaction_;
  std::vector<std::pair<MappedBlock*, Attachment>> found_;
};

}  // namespace millrace::detail
