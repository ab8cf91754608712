// Mappers that give an object a twin, which is another type on the device, and log their stages.
#pragma once

#include <list>
#include <string>

#include "support/mapping.hpp"

namespace millrace::test {

/// Its twin has an array in place of the list. Each of the mapper's six stages appends a letter to
/// `stages`.
struct Samples {
  std::list<double> values;
  std::string* stages = nullptr;
};

struct SamplesTwin {
  std::vector<double> values;
  double scale = 1;
  std::string* stages = nullptr;
};

struct AsFloat {
  using device_type = float;
  static void pack_to(const double& host, float& twin) { twin = static_cast<float>(host); }
  static void unpack_from(const float& twin, double& host) { host = twin; }
};

}  // namespace millrace::test

template <>
struct millrace::mapper<millrace::test::SamplesTwin> {
  static auto describe(test::SamplesTwin& t) {
    return std::tuple{tofrom(t.values), skip(t.stages)};
  }
};

namespace millrace::test {

struct ScaleTwins {
  SamplesTwin* twins;
  double factor;

  KOKKOS_FUNCTION void operator()(int i) const {
    for (double& x : on_device(twins[i].values)) x *= factor;
  }
};

}  // namespace millrace::test

/// Kernels see twice the host's values.
template <>
struct millrace::mapper<millrace::test::Samples> {
  using Host = test::Samples;
  using device_type = test::SamplesTwin;

  static void note(const device_type& twin, char stage) {
    if (twin.stages != nullptr) *twin.stages += stage;
  }
  static device_type allocate(const Host& host) {
    device_type twin{std::vector<double>(host.values.size()), 1, host.stages};
    note(twin, 'a');
    return twin;
  }
  static void pack_to(const Host& host, device_type& twin) {
    note(twin, 'p');
    std::copy(host.values.begin(), host.values.end(), twin.values.begin());
  }
  static void unpack_to(const Executor& exec, std::span<const device_type> twins,
                        device_type* device) {
    note(twins[0], 'U');
    Kokkos::parallel_for(Kokkos::RangePolicy(exec.space(), 0, twins.size()),
                         test::ScaleTwins{device, 2});
  }
  static void pack_from(const Executor& exec, std::span<const device_type> twins,
                        device_type* device) {
    note(twins[0], 'P');
    Kokkos::parallel_for(Kokkos::RangePolicy(exec.space(), 0, twins.size()),
                         test::ScaleTwins{device, 0.5});
  }
  static void unpack_from(const device_type& twin, Host& host) {
    note(twin, 'u');
    std::copy(twin.values.begin(), twin.values.end(), host.values.begin());
  }
  static void release(device_type& twin) { note(twin, 'r'); }
};
