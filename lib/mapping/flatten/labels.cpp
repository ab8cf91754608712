// Numbers the labels of mapped data, and builds their text.
#include "mapping/flatten/labels.hpp"

#include <cxxabi.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

namespace millrace::detail {

std::string name_of(const TypeDescriptor& type) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(type.name->name(), nullptr, nullptr, nullptr), std::free);
  std::string text = name ? name.get() : type.name->name();
  constexpr std::string_view noise = "(anonymous namespace)::";
  for (auto at = text.find(noise); at != std::string::npos; at = text.find(noise)) {
    text.erase(at, noise.size());
  }
  return text;
}

Labels::Id Labels::root(std::string_view label, const TypeDescriptor& type, Index count) {
  named_.clear();
  unnamed_.clear();
  const auto id = static_cast<Id>(entries_.size());
  entries_.push_back({id, std::string(label), &type, count});
  return id;
}

Labels::Id Labels::member(Id parent, std::string_view label, const TypeDescriptor* owner,
                          Index offset) {
  if (label.empty() && is_named_member(parent)) return parent;
  const auto next = static_cast<Id>(entries_.size());
  Id id = next;
  if (label.empty()) {
    const auto known = std::ranges::find_if(unnamed_, [&](Id other) {
      return entries_[other].number == offset && entries_[other].type == owner;
    });
    if (known != unnamed_.end()) return *known;
    unnamed_.push_back(next);
  } else {
    const auto known = named_.find(label);
    id = known != named_.end() ? known->second : named_.emplace(label, next).first->second;
  }
  if (id == next) entries_.push_back({entries_[parent].root, std::string(label), owner, offset});
  return id;
}

// NOLINTNEXTLINE(misc-no-recursion): a member asks for its root.
const Label& Labels::text(Id id) {
  Entry& entry = entries_[id];
  if (entry.text) return entry.text;
  std::string own = entry.name;
  if (own.empty()) {
    own = name_of(*entry.type);
    if (entry.root != id) own += entry.number >= 0 ? fmt::format("+{}", entry.number) : "+?";
    if (entry.root == id && entry.number != 1) own += fmt::format("[{}]", entry.number);
  }
  if (entry.root != id) own = *text(entry.root) + "/" + own;
  return entry.text = std::make_shared<const std::string>(std::move(own));
}

}  // namespace millrace::detail
