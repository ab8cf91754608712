#pragma once

/// \file
/// The mappers of the standard's containers, and their device forms.
///
/// Those forms have the bytes of the originals in libstdc++ and libc++. So where memory is shared
/// they need no copy, and in host code a mapped container still works as what it is.

#include <algorithm>
#include <array>
#include <memory>
#include <millrace/core/error.hpp>
#include <millrace/mapping/clauses.hpp>
#include <millrace/mapping/detail/choice.hpp>
#include <span>
#include <tuple>
#include <vector>

namespace millrace {
namespace detail {

/// What `Vector` and `Span` share. As with a View, a const one has mutable elements.
template <class T, class Derived>
struct Range {  // NOLINT(bugprone-crtp-constructor-accessibility): its heirs are aggregates.
  using value_type = std::remove_cv_t<T>;

  T* first;

  [[nodiscard]] KOKKOS_FUNCTION T* data() const { return first; }
  [[nodiscard]] KOKKOS_FUNCTION T* begin() const { return first; }
  [[nodiscard]] KOKKOS_FUNCTION T* end() const {
    return first + static_cast<const Derived&>(*this).size();
  }
  [[nodiscard]] KOKKOS_FUNCTION bool empty() const { return end() == first; }
  template <std::integral I>
  KOKKOS_FUNCTION T& operator[](I index) const {
    return first[index];
  }
};

}  // namespace detail

/// What kernels see of a `std::vector`.
template <class T>
struct Vector : detail::Range<T, Vector<T>> {
  T* last;
  T* end_of_storage;

  [[nodiscard]] KOKKOS_FUNCTION std::size_t size() const { return last - this->first; }
};

/// What kernels see of a `std::span`.
template <class T>
struct Span : detail::Range<T, Span<T>> {
  std::size_t count;

  [[nodiscard]] KOKKOS_FUNCTION std::size_t size() const { return count; }
};

template <class T, class Allocator>
struct mapper<std::vector<T, Allocator>> {
  using Host = std::vector<T, Allocator>;
  using Element = detail::element_t<T>;
  using device_type = Vector<Element>;
  static constexpr bool same_bytes = sizeof(Host) == 3 * sizeof(void*);
  static constexpr bool owns_array = true;

  static auto describe(Host& host) { return std::tuple{tofrom(host.data(), host.size())}; }
  static device_type attach(const Host& host, const Placed& array) {
    auto* const first = static_cast<Element*>(array.data);
    return {{first}, first + host.size(), first + host.size()};
  }
};

/// Threads cannot write neighbouring bits, so its twin has a byte for each.
template <class Allocator>
struct mapper<std::vector<bool, Allocator>> {
  using Host = std::vector<bool, Allocator>;
  using device_type = std::vector<unsigned char>;

  static device_type allocate(const Host& host) { return device_type(host.size()); }
  static void pack_to(const Host& host, device_type& twin) {
    check_size(host, twin);
    std::copy(host.begin(), host.end(), twin.begin());
  }
  static void unpack_from(const device_type& twin, Host& host) {
    check_size(host, twin);
    std::copy(twin.begin(), twin.end(), host.begin());
  }

 private:
  static void check_size(const Host& host, const device_type& twin) {
    if (host.size() != twin.size())
      throw ArgumentError("a std::vector<bool> was resized while it was mapped");
  }
};

/// A span of fixed length is a pointer on the device.
template <class T, std::size_t Extent>
struct mapper<std::span<T, Extent>> {
  using Element = detail::element_t<T>;
  static constexpr bool is_dynamic = Extent == std::dynamic_extent;
  using device_type = std::conditional_t<is_dynamic, Span<Element>, Element*>;
  static constexpr bool same_bytes = true;

  static auto describe(std::span<T, Extent>& host) {
    return std::tuple{tofrom(host.data(), host.size())};
  }
  static device_type attach([[maybe_unused]] const std::span<T, Extent>& host,
                            const Placed& array) {
    if constexpr (is_dynamic) {
      return {{static_cast<Element*>(array.data)}, host.size()};
    } else {
      return static_cast<Element*>(array.data);
    }
  }
};

template <class T, class Deleter>
  requires(!std::is_array_v<T>)
struct mapper<std::unique_ptr<T, Deleter>> {
  using Host = std::unique_ptr<T, Deleter>;
  using device_type = detail::element_t<T>*;
  static constexpr bool same_bytes = sizeof(Host) == sizeof(void*);
  static constexpr bool owns_array = true;

  static auto describe(Host& host) { return std::tuple{tofrom(host.get(), host ? 1 : 0)}; }
  static device_type attach(const Host& /*host*/, const Placed& object) {
    return static_cast<device_type>(object.data);
  }
};

/// In an array of pointers to a type with a mapper, each leads to one object, or is null.
template <has_mapper T>
struct mapper<T*> {
  using device_type = detail::element_t<T>*;
  static constexpr bool same_bytes = true;

  static auto describe(T*& host) { return std::tuple{tofrom(+host, host != nullptr ? 1 : 0)}; }
  static device_type attach(T* const& /*host*/, const Placed& object) {
    return static_cast<device_type>(object.data);
  }
};

template <has_mapper T, std::size_t N>
  requires(N > 0)
struct mapper<std::array<T, N>> {
  static auto describe(std::array<T, N>& host) { return std::tuple{tofrom(host)}; }
};

// NOLINTBEGIN(modernize-avoid-c-arrays)
template <has_mapper T, std::size_t N>
struct mapper<T[N]> {
  static auto describe(T (&host)[N]) { return std::tuple{tofrom(host)}; }
};

/// It is listed with a length, and is a pointer on the device.
template <class T>
struct detail::DeviceType<std::unique_ptr<T[]>, void> {
  using type = element_t<T>*;
};
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace millrace
