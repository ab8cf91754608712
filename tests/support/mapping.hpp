// Mapped types, access to device memory and a fixture that the tests of mapping share.
#pragma once

#include <list>
#include <vector>

#include "support/loops.hpp"

namespace millrace::test {

struct Vec {
  std::size_t len = 0;
  double* data = nullptr;
};

struct Linked {
  double value = 0;
  Linked* next = nullptr;
};

}  // namespace millrace::test

template <>
struct millrace::mapper<millrace::test::Vec> {
  static auto describe(test::Vec& v) { return std::tuple{tofrom(v.data, v.len)}; }
};
template <>
struct millrace::mapper<millrace::test::Linked> {
  static auto describe(test::Linked& c) { return std::tuple{tofrom(c.next)}; }
};

namespace millrace::test {

/// Copies bytes between any two spaces with Kokkos alone, so that the library is not its own judge.
inline void copy_bytes(void* to, const void* from, std::size_t bytes, bool to_device) {
  using Host = Kokkos::View<char*, Kokkos::HostSpace>;
  using Device = Kokkos::View<char*, Space::memory_space>;
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it is only read.
  auto* const source = const_cast<char*>(static_cast<const char*>(from));
  if (to_device)
    return Kokkos::deep_copy(Device(static_cast<char*>(to), bytes), Host(source, bytes));
  Kokkos::deep_copy(Host(static_cast<char*>(to), bytes), Device(source, bytes));
}

template <class T>
T peek(const T* on_device) {
  T value{};
  copy_bytes(static_cast<void*>(&value), static_cast<const void*>(on_device), sizeof(T), false);
  return value;
}

template <class T>
void poke(T* on_device, const std::type_identity_t<T>& value) {
  copy_bytes(static_cast<void*>(on_device), static_cast<const void*>(&value), sizeof(T), true);
}

struct AddToVec {
  Vec* vec;
  double amount;

  KOKKOS_FUNCTION void operator()(int /*only*/) const {
    for (std::size_t i = 0; i < vec->len; ++i) vec->data[i] += amount;
  }
};

/// A kernel that adds to each element, by the length and the pointer that the device has.
inline void add_to(Vec* on_device, double amount) {
  Kokkos::parallel_for(1, AddToVec{on_device, amount});
}

/// A fixture with an executor on a device of its own, whose table must be empty in the end.
struct WithPresentTable : OnFaultInjectingDevice {
  Executor exec = executor();

  WithPresentTable() { injector->stalls = true; }
  WithPresentTable(const WithPresentTable&) = delete;
  WithPresentTable& operator=(const WithPresentTable&) = delete;
  ~WithPresentTable() { BOOST_TEST(blocks() == 0U); }

  [[nodiscard]] std::size_t blocks() const { return report(exec).total().present_blocks; }
  [[nodiscard]] std::size_t uploaded() const { return exec.statistics().bytes_to_device; }
  [[nodiscard]] std::size_t downloaded() const { return exec.statistics().bytes_from_device; }

  /// A `Vec` over new storage that holds `first`, `first + 1` and so on.
  Vec vec(std::size_t len, double first = 0) {
    std::vector<double>& values = storage_.emplace_back(len);
    std::iota(values.begin(), values.end(), first);
    return {len, values.data()};
  }

  static bool counts_from(const Vec& v, double first) {
    return count_wrong(static_cast<Index>(v.len),
                       [&](Index i) { return v.data[i] == first + static_cast<double>(i); }) == 0;
  }

 private:
  std::list<std::vector<double>> storage_;
};

}  // namespace millrace::test
