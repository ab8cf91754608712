// Applies a loop's `only(...)` list to the windows in its body.
#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/loops/detail/window/selection.hpp>

namespace millrace::detail {

void Selection::add(const WindowSpec& spec, const AccessMode& mode) {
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

WindowUse Selection::apply(WindowUse use) const {
  // An `mr::mapped` object is not a window, and has no entry.
  if (use.spec == nullptr || use.spec->storage.nesting.mapped_whole) return use;
  // Empty arrays cannot be told apart, and have nothing to stream.
  const bool is_empty = use.spec->storage.array.bytes() == 0;
  const Entry* const entry = is_empty ? nullptr : find(*use.spec);
  if (entry == nullptr) {
    use.unlisted = true;
    return use;
  }
  const Direction listed = entry->mode.direction;
  const bool is_nested = use.spec->storage.nesting.type != nullptr;
  use.spec = entry->spec.get();
  if (use.direction == Direction::from && listed == Direction::to) {
    throw ArgumentError(named("window", use.spec->label()) +
                        " can only be written, but `only` lists it as `to`");
  }
  if (listed == Direction::alloc && !is_nested) {
    use.direction = listed;
    use.no_init = entry->mode.no_init;
  } else if (use.direction == Direction::tofrom || use.direction == Direction::alloc) {
    use.no_init = false;
    // The type lets the body read and write, so only the user's promise can skip the upload.
    const bool spared = listed == Direction::from && entry->mode.no_init && !is_nested;
    use.declared_read_only = listed == Direction::to && !is_nested;
    use.direction = spared || use.declared_read_only ? listed : Direction::tofrom;
  }
  return use;
}

const Selection::Entry* Selection::find(const WindowSpec& spec) const {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.spec->storage.array == spec.storage.array &&
           entry.spec->storage.origin == spec.storage.origin;
  });
  return found != entries_.end() ? &*found : nullptr;
}

}  // namespace millrace::detail
