// Turns part of a window into a map clause, and finds the device's copy of that part.
#include "engine/access/window_clauses.hpp"

#include "mapping/pointers/attach.hpp"

namespace millrace::detail {

Clause window_clause(const WindowUse& use, const Box& box) {
  struct Kept {
    Storage storage;
    TypeDescriptor plain;
  };
  const auto kept = std::make_shared<Kept>();
  Storage& storage = kept->storage = use.spec->storage;
  storage.array = storage.array.section(box);
  kept->plain.bytes = storage.array.element_bytes;
  kept->plain.alignment = static_cast<Index>(storage.alignment);

  const Nesting& nesting = storage.nesting;
  const std::string& label = use.spec->label();
  return {.descriptor = {.kind = ClauseDescriptor::Kind::elements,
                         .direction = nesting.mapped_whole ? nesting.direction : use.direction,
                         .modifiers = nesting.modifiers,
                         .type = nesting.type != nullptr ? nesting.type : &kept->plain,
                         .data = storage.array.data,
                         .storage = &storage},
          .label = label.empty() && nesting.type == nullptr ? "a window" : label,
          .keep = kept};
}

StridedArray device_array(const FlattenedClauses& flattened, const Root& root,
                          const Clause& clause) {
  const TypeDescriptor& type = *clause.descriptor.type;
  if (type.kind != TypeDescriptor::Kind::twinned)
    return flattened.device_array(flattened.items[root.top]);
  StridedArray twins = clause.descriptor.storage->array;
  twins.element_bytes = type.reaches.front()().bytes;
  for (Index& stride : twins.strides) stride = stride / type.bytes * twins.element_bytes;
  write_device_form(flattened, root.field, reinterpret_cast<std::byte*>(&twins.data));
  return twins;
}

}  // namespace millrace::detail
