// Turns part of a window into a map clause, and finds the device's copy of that part.
#include "pipeline/footprint.hpp"

#include "runtime/table/attach.hpp"

namespace millrace::detail {

Clause clause_for(const Use& use, const Box& box) {
  struct Kept {
    Storage storage;
    Type plain;
  };
  const auto kept = std::make_shared<Kept>();
  Storage& storage = kept->storage = use.declaration->storage;
  storage.array = storage.array.section(box);
  kept->plain.bytes = storage.array.element_bytes;
  kept->plain.alignment = static_cast<Index>(storage.alignment);

  const Nesting& nesting = storage.nesting;
  const std::string& label = use.declaration->label();
  return {.part = {.kind = Part::Kind::elements,
                   .direction = nesting.held ? nesting.direction : use.direction,
                   .modifiers = nesting.modifiers,
                   .type = nesting.type != nullptr ? nesting.type : &kept->plain,
                   .data = storage.array.data,
                   .storage = &storage},
          .label = label.empty() && nesting.type == nullptr ? "a window" : label,
          .keep = kept};
}

StridedArray device_array(const Expansion& flattened, const Root& root, const Clause& clause) {
  const Type& type = *clause.part.type;
  if (type.kind != Type::Kind::twinned) return flattened.device_array(flattened.pieces[root.top]);
  StridedArray twins = clause.part.storage->array;
  twins.element_bytes = type.reaches.front()().bytes;
  for (Index& stride : twins.strides) stride = stride / type.bytes * twins.element_bytes;
  write_form(flattened, root.link, reinterpret_cast<std::byte*>(&twins.data));
  return twins;
}

}  // namespace millrace::detail
