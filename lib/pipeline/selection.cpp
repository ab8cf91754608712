// Applies a loop's `only(...)` list to the windows in its body.
#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/pipeline/detail/selection.hpp>

namespace millrace::detail {

void Selection::add(const Declaration& spec, const Intent& mode) {
  const auto refuse = [&](const char* reason) {
    throw ArgumentError(named("window", spec.label()) + reason);
  };
  if (spec.storage.array.bytes() > 0 && find(spec) != nullptr) {
    refuse(
        " is listed twice in `only`; list its array once, as `tofrom` if it is read and written");
  }
  if (mode.direction != Direction::to && !spec.storage.writable) {
    refuse(" would write to const data");
  }
  spec.retain();
  entries_.push_back({adopt(&spec), mode});
}

Use Selection::apply(Use use) const {
  // An `mr::mapped` object is not a window, and has no entry.
  if (use.declaration == nullptr || use.declaration->storage.nesting.held) return use;
  // Empty arrays cannot be told apart, and have nothing to stream.
  const bool is_empty = use.declaration->storage.array.bytes() == 0;
  const Entry* const entry = is_empty ? nullptr : find(*use.declaration);
  if (entry == nullptr) {
    use.unlisted = true;
    return use;
  }
  const Direction listed = entry->intent.direction;
  const bool is_nested = use.declaration->storage.nesting.type != nullptr;
  use.declaration = entry->declaration.get();
  if (use.direction == Direction::from && listed == Direction::to) {
    throw ArgumentError(named("window", use.declaration->label()) +
                        " can only be written, but `only` lists it as `to`");
  }
  if (listed == Direction::alloc && !is_nested) {
    use.direction = listed;
    use.no_init = entry->intent.no_init;
  } else if (use.direction == Direction::tofrom || use.direction == Direction::alloc) {
    use.no_init = false;
    // The type lets the body read and write, so only the user's promise can skip the upload.
    const bool spared = listed == Direction::from && entry->intent.no_init && !is_nested;
    use.trusted = listed == Direction::to && !is_nested;
    use.direction = spared || use.trusted ? listed : Direction::tofrom;
  }
  return use;
}

const Selection::Entry* Selection::find(const Declaration& spec) const {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.declaration->storage.array == spec.storage.array &&
           entry.declaration->storage.origin == spec.storage.origin;
  });
  return found != entries_.end() ? &*found : nullptr;
}

}  // namespace millrace::detail
