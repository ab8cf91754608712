// Index arithmetic on slabs, and copies between them.
#include "solvers/grid/layers.hpp"

#include "core/arithmetic.hpp"
#include "runtime/host/strided_copy.hpp"

namespace millrace::detail::grid {

Layers Layers::operator[](IntInterval some) const {
  Layers view{array, dimension, some.begin};
  view.array.data += (Index{some.begin} - first) * array.strides[dimension];
  view.array.extents[dimension] = some.size();
  return view;
}

StridedArray Layers::from_zero() const {
  StridedArray all = array;
  all.data = pointer_to(address_of(array.data) - (first * array.strides[dimension]));
  return all;
}

Layers Layers::packed(IntInterval others, void* data) const {
  StridedArray shape = array;
  shape.extents[dimension] = others.size();
  const Order order = dimension == 0 ? Order::right : Order::left;
  return {dense_in(order, shape, static_cast<std::byte*>(data)), dimension, others.begin};
}

Mover::Mover(const Instance& instance, Device& device) : instance_(&instance) {
  if (instance.on_host) return;
  queues_ = device.lease_queues();
  queues_->compute->attach(instance.stream);
}

void Mover::copy(const StridedArray& to, const StridedArray& from) const {
  const Copy copy = Copy::between(to, from);
  if (queues_) return queues_->compute->copy(copy);
  copy_on_host(copy, {0, copy.elements()}, nullptr, Stores::cached);
}

void Mover::copy(const Layers& to, const Layers& from, IntInterval some) const {
  if (!some.empty()) copy(to[some].array, from[some].array);
}

void Mover::repeat(const Layers& layers, int model, IntInterval some) const {
  if (some.empty()) return;
  StridedArray copies = layers[{model, model + 1}].array;
  copies.extents[layers.dimension] = some.size();
  copies.strides[layers.dimension] = 0;
  copy(layers[some].array, copies);
}

void Mover::slide(Layers& layers, int first, int end) const {
  const Layers before = layers;
  const int by = first - before.first;
  if (by <= 0) return;
  layers.first = first;
  // Copying `by` layers at a time keeps each source apart from its destination.
  for (int begin = first; begin < end; begin += by) {
    copy(layers, before, {begin, std::min(begin + by, end)});
  }
}

void Mover::fence() const {
  if (instance_ != nullptr) instance_->fence();
}

}  // namespace millrace::detail::grid
