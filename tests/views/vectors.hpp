// Makes and reads Views of doubles, and a loop body that the tests of Views share.
#pragma once

#include "views/own_device.hpp"

namespace millrace::test {

using PagedVector = View<double*>;

/// A View of `count` pages with the values 0, 1, 2 and so on.
inline PagedVector paged_ramp(const std::string& label, Index count) {
  const std::vector<double> values = ramp(pages(count) / 8);
  PagedVector view(label, values.size());
  millrace::deep_copy(view,
                      Kokkos::View<const double*, Kokkos::HostSpace>(values.data(), values.size()));
  return view;
}

/// Whether each element `i` is `slope * i + offset`.
template <any_view V>
bool is_line(const V& view, double slope, double offset = 0) {
  const auto host = millrace::create_mirror(view);
  millrace::deep_copy(host, view);
  return count_wrong(host.extent_int(0), [&](Index i) {
           return host(i) == (slope * static_cast<double>(i)) + offset;
         }) == 0;
}

struct ScaleInto {
  PagedVector out;
  View<const double*> in;
  double factor = 1;

  KOKKOS_FUNCTION void operator()(Index i) const { out(i) = factor * in(i); }
  void run() const { parallel_for_chunked(staged(), out.extent_int(0), *this); }
};

/// A fixture whose budget holds only some of the View `spilled`.
struct WithSpilledView : OnOwnDevice {
  WithSpilledView() {
    set_device_budget(pages(4));
    spilled = paged_ramp("spilled", 8);
    BOOST_TEST(report()["spilled"].spilled_bytes > 0U);
  }
  PagedVector spilled;
};

}  // namespace millrace::test
