// Keeps the arrays and the executor for one run of a call form, and collects the outcome.
#include "loops/call_forms/trial.hpp"

#include <random>

namespace millrace::test::forms {
namespace {

Kokkos::View<Number*, Kokkos::HostSpace> as_view(Numbers& values) {
  return Kokkos::View<Number*, Kokkos::HostSpace>(values.data(), values.size());
}

struct TaggedInit {
  struct Tag {};
  KOKKOS_FUNCTION void operator()(Tag /*tag*/, int /*i*/, Number& /*value*/) const {}
  KOKKOS_FUNCTION static void init(Tag /*tag*/, Number& value) { value = -1'000'000'000; }
};

}  // namespace

Number tagged_identity() {
  Number identity = 0;
  Kokkos::parallel_reduce(Kokkos::RangePolicy<TaggedInit::Tag>(0, 0), TaggedInit{}, identity);
  return identity;
}

Trial::Trial(const Setting& setting, int size)
    : size_(size), is_oracle_(setting.is_oracle), resident_(setting.resident) {
  if (setting.options) executor_.emplace(*setting.options);
}

Kokkos::View<Number*> Trial::device_view(Index count) { return add(arbitrary(count), true).device; }

Outcome Trial::finish() {
  Outcome outcome{{notes_}, loops_};
  for (Array& array : arrays_) {
    if (array.device.is_allocated()) Kokkos::deep_copy(as_view(array.host), array.device);
    outcome.values.push_back(array.host);
  }
  return outcome;
}

Numbers Trial::arbitrary(Index count) const {
  std::minstd_rand random(arrays_.size() + 1);
  Numbers values(count);
  for (Number& value : values) value = static_cast<Number>(random() % 101) - 50;
  return values;
}

Number* Trial::keep(Numbers values) {
  Array& array = add(std::move(values), resident_);
  return resident_ ? array.device.data() : array.host.data();
}

Trial::Array& Trial::add(Numbers values, bool on_device) {
  Array& array = arrays_.emplace_back();
  array.host = std::move(values);
  if (on_device) {
    array.device = Kokkos::View<Number*>("array", array.host.size());
    Kokkos::deep_copy(array.device, as_view(array.host));
  }
  return array;
}

}  // namespace millrace::test::forms
