#pragma once

/// \file
/// The mappers of the standard containers, and the types that kernels see in their place.
///
/// Those types have the same bytes as the originals in libstdc++ and libc++. So they need no copy
/// where memory is shared, and a mapped container still works normally in host code.

#include <array>
#include <cstring>
#include <limits>
#include <memory>
#include <millrace/mapping/clauses.hpp>
#include <millrace/mapping/detail/mapper_traits.hpp>
#include <span>
#include <tuple>
#include <vector>

namespace millrace {
namespace detail {

/// The interface common to `Vector` and `Span`. As with a View, a const one has mutable elements.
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

namespace detail {

/// One word of a `std::vector<bool>`.
struct BoolWord {
  std::size_t bits;
};

/// A `Vector` of bytes, padded to the size of the `std::vector<bool>` that it replaces.
template <std::size_t Bytes>
struct PaddedBytes : Vector<unsigned char> {
  Kokkos::Array<char, Bytes - sizeof(Vector<unsigned char>)> unused;
};

}  // namespace detail

/// Threads cannot safely write neighbouring bits, so the twin of a word has one byte for each bit.
template <>
struct mapper<detail::BoolWord> {
  static constexpr std::size_t bits = std::numeric_limits<std::size_t>::digits;
  using device_type = Kokkos::Array<unsigned char, bits>;

  static void pack_to(const detail::BoolWord& host, device_type& twin) {
    std::size_t word = 0;
    std::memcpy(&word, &host, sizeof(word));
    for (std::size_t b = 0; b < bits; ++b) twin[b] = (word >> b) & 1U;
  }
  static void unpack_from(const device_type& twin, detail::BoolWord& host) {
    std::size_t word = 0;
    for (std::size_t b = 0; b < bits; ++b) word |= static_cast<std::size_t>(twin[b] != 0) << b;
    std::memcpy(&host, &word, sizeof(word));
  }
};

/// The twins belong to the vector's words, not to the vector, so they follow a swap.
template <class Allocator>
struct mapper<std::vector<bool, Allocator>> {
  using Host = std::vector<bool, Allocator>;
  using device_type = std::conditional_t<sizeof(Host) == sizeof(Vector<unsigned char>),
                                         Vector<unsigned char>, detail::PaddedBytes<sizeof(Host)>>;
  static constexpr bool owns_array = true;

  static auto describe(Host& host) {
    // A reference to a bit consists of a pointer to its word and a mask.
    static_assert(sizeof(typename Host::reference) == 2 * sizeof(void*));
    detail::BoolWord* words = nullptr;
    if (!host.empty()) {
      const typename Host::reference first = host.front();
      std::memcpy(static_cast<void*>(&words), static_cast<const void*>(&first), sizeof(void*));
    }
    constexpr std::size_t bits = mapper<detail::BoolWord>::bits;
    return std::tuple{tofrom(+words, (host.size() + bits - 1) / bits)};
  }
  static Index packed_items(const Host& host) { return std::ssize(host); }
  static device_type attach(const Host& host, const Placed& array) {
    device_type form{};
    form.first = static_cast<unsigned char*>(array.data);
    form.last = form.end_of_storage = form.first + host.size();
    return form;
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

/// In an array of pointers to a type with a mapper, each points to one object or is null.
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

/// A `std::unique_ptr` to an array is listed with a length, and is a raw pointer on the device.
template <class T>
struct detail::DeviceType<std::unique_ptr<T[]>, void> {
  using type = element_t<T>*;
};
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace millrace
