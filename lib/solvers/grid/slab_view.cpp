// Index arithmetic on slabs, and copies between them.
#include "solvers/grid/slab_view.hpp"

#include "backend/host/strided_copy.hpp"
#include "core/arithmetic.hpp"

namespace millrace::detail::grid {

SlabView SlabView::operator[](IntInterval some) const {
  SlabView view{array, dimension, some.begin};
  view.array.data += (Index{some.begin} - first) * array.strides[dimension];
  view.array.extents[dimension] = some.size();
  return view;
}

StridedArray SlabView::from_zero() const {
  StridedArray all = array;
  all.data = pointer_to(address_of(array.data) - (first * array.strides[dimension]));
  return all;
}

SlabView SlabView::packed(IntInterval others, void* data) const {
  StridedArray shape = array;
  shape.extents[dimension] = others.size();
  const Order order = dimension == 0 ? Order::right : Order::left;
  return {dense_in(order, shape, static_cast<std::byte*>(data)), dimension, others.begin};
}

SlabCopier::SlabCopier(const AnyExecutionSpace& instance, Device& device) : instance_(&instance) {
  if (!instance.on_host) queues_ = device.lease_queues(instance);
}

void SlabCopier::copy(const StridedArray& to, const StridedArray& from) const {
  const Copy copy = Copy::between(to, from);
  if (queues_) return queues_->compute->copy(copy);
  copy_on_host(copy, {0, copy.elements()}, nullptr, Stores::cached);
}

void SlabCopier::copy(const SlabView& to, const SlabView& from, IntInterval some) const {
  if (!some.empty()) copy(to[some].array, from[some].array);
}

void SlabCopier::repeat(const SlabView& layers, int model, IntInterval some) const {
  if (some.empty()) return;
  StridedArray copies = layers[{model, model + 1}].array;
  copies.extents[layers.dimension] = some.size();
  copies.strides[layers.dimension] = 0;
  copy(layers[some].array, copies);
}

void SlabCopier::slide(SlabView& layers, int first, int end) const {
  const SlabView before = layers;
  const int by = first - before.first;
  if (by <= 0) return;
  layers.first = first;
  // Copying `by` layers at a time keeps each source apart from its destination.
  for (int begin = first; begin < end; begin += by) {
    copy(layers, before, {begin, std::min(begin + by, end)});
  }
}

void SlabCopier::fence() const {
  if (instance_ != nullptr) instance_->fence();
}

}  // namespace millrace::detail::grid
