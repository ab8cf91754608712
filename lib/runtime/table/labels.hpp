#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "runtime/table/block.hpp"

namespace millrace::detail {

/// The name of a type as it is written.
std::string name_of(const Type& type);

/// The labels of one call, by number. A text is made only if someone asks for it.
///
/// What a clause names has the clause's label, or its type. What that owns has `root/member`, where
/// a member without a label is known by its struct's type and its offset, as in `Vec+8`.
class Labels {
 public:
  using Id = std::uint32_t;

  Id root(std::string_view label, const Type& type, Index count);
  /// Below a member with a label, those without one share it.
  Id member(Id parent, std::string_view label, const Type* owner, Index offset);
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
    const Type* type;
    /// The count of a root, or the offset of a member.
    Index number;
    Label text = nullptr;
  };

  std::vector<Entry> entries_;
  /// The members of the latest root.
  std::map<std::string, Id, std::less<>> named_;
  std::vector<Id> unnamed_;
};

}  // namespace millrace::detail
