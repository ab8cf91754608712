// The labels of mapped data, for error messages, reports and Kokkos Tools.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "mapping/table/mapped_block.hpp"

namespace millrace::detail {

/// Returns the demangled name of a type.
std::string name_of(const TypeDescriptor& type);

/// The labels of one operation, by number. The text of a label is built only on demand.
///
/// Data that a clause names gets the clause's label, or else its type's name. Data that it owns
/// gets `root/member`, where an unlabelled member is named by its struct and offset, as in `Vec+8`.
class Labels {
 public:
  using Id = std::uint32_t;

  Id root(std::string_view label, const TypeDescriptor& type, Index count);
  /// An unlabelled member of a labelled member shares the label of that parent.
  Id member(Id parent, std::string_view label, const TypeDescriptor* owner, Index offset);
  [[nodiscard]] bool is_named_member(Id id) const {
    return entries_[id].root != id && !entries_[id].name.empty();
  }

  const Label& text(Id id);
  /// The text in quotes.
  std::string quoted(Id id) { return '"' + *text(id) + '"'; }

 private:
  struct Entry {
    Id root;
    std::string name;
    const TypeDescriptor* type;
    /// The element count of a root, or the byte offset of a member.
    Index number;
    Label text = nullptr;
  };

  std::vector<Entry> entries_;
  /// The labelled and the unlabelled members of the latest root.
  std::map<std::string, Id, std::less<>> named_;
  std::vector<Id> unnamed_;
};

}  // namespace millrace::detail
