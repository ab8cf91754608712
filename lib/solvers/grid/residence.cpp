#include "solvers/grid/residence.hpp"

#include "core/text.hpp"
#include "pipeline/binders.hpp"

namespace millrace::detail::grid {

Residence::Residence(const Context& context, const Storage& field, Kernels& kernels)
    : arrays_(context) {
  std::vector<Use> uses;
  Collector collector(uses);
  kernels.bind(collector);

  arrays_.add(field, Direction::tofrom);
  for (const Use& use : uses) {
    if (!use.is_bound()) throw ArgumentError("an update holds a window that stands for no array");
    const Storage& storage = use.declaration->storage;
    if (may_overlap(storage.array, field.array)) {
      throw ArgumentError(named("array", use.declaration->label()) + " shares memory with " +
                          named("field", field.label) +
                          "; an update reads the field only through its Point");
    }
    arrays_.add(storage, Direction::to);
  }
  arrays_.settle();

  std::vector<Binding> bindings(uses.size());
  for (std::size_t u = 0; u < uses.size(); ++u) {
    bindings[u].declaration = arrays_.declaration(u + 1);
  }
  Rebinder rebinder(uses, bindings);
  kernels.bind(rebinder);
}

std::vector<StridedArray> Residence::companions() const {
  std::vector<StridedArray> arrays;
  for (std::size_t number = 1; number < arrays_.size(); ++number) {
    if (arrays_.array(number).extents == field().extents) arrays.push_back(arrays_.array(number));
  }
  return arrays;
}

}  // namespace millrace::detail::grid
