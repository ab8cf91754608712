#pragma once

/// \file
/// Finds the memory that a functor can reach without a window: through a View, a pointer, a
/// reference or `this`. A lambda's type does not reveal its captures, so its bytes are searched for
/// values that look like addresses.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <millrace/loops/detail/window/binding.hpp>
#include <span>
#include <vector>

namespace millrace::detail {

using Addresses = std::vector<const std::byte*>;

/// Whether to list memory that each copy of a functor allocates for itself, as a captured
/// `std::vector` does. `every_word` also lists all that cannot be an address.
enum class OwnMemory : std::uint8_t { skip, list, every_word };

/// Records where the windows lie in one copy of a functor, and searches the rest for addresses.
class AddressSearch final : public WindowVisitor {
 public:
  const Binding* visit(const WindowUse& /*use*/) override { return nullptr; }
  void exclude_bytes(const void* object, std::size_t bytes) override;

  /// The words of `copy`, outside its windows, that may be addresses. `copy` must have been made
  /// from `original` by this visitor.
  [[nodiscard]] Addresses find(const void* original, const void* copy, std::size_t bytes,
                               OwnMemory own) const;

 private:
  std::vector<Interval> skipped_;
};

/// The words of `functor`, outside its windows, that may be addresses. A large integer can be a
/// false positive.
template <class Functor>
Addresses captured_addresses(const Functor& functor, OwnMemory own = OwnMemory::skip) {
  if constexpr (alignof(Functor) < alignof(void*)) {
    return {};
  } else {
    // Padding may contain a stale pointer, so the search uses a copy whose padding is cleared.
    AddressSearch search;
#ifdef __CUDACC_EXTENDED_LAMBDA__
    // nvcc's wrapper of a lambda contains the captures, followed by a pointer to a second copy of
    // them. The search leaves that pointer out.
    constexpr bool is_wrapped = __nv_is_extended_host_device_lambda_closure_type(Functor);
#else
    constexpr bool is_wrapped = false;
#endif
    constexpr std::size_t bytes = sizeof(Functor) - (is_wrapped ? sizeof(void*) : 0);
#if __has_builtin(__builtin_clear_padding)
    Functor copy = search.copy(functor);
    __builtin_clear_padding(&copy);
    return search.find(std::addressof(functor), &copy, bytes, own);
#else
    alignas(Functor) std::byte zeros[sizeof(Functor)] = {};  // NOLINT(modernize-avoid-c-arrays)
    const std::unique_ptr<Functor, void (*)(Functor*)> copy(
        ::new (zeros) Functor(search.copy(functor)), [](Functor* made) { made->~Functor(); });
    return search.find(std::addressof(functor), zeros, bytes, own);
#endif
  }
}

/// Whether one of `addresses` lies in the array of `storage`, or belongs to a View of the same
/// allocation.
[[nodiscard]] bool points_into(std::span<const std::byte* const> addresses, const Storage& storage);

/// No system maps the lowest pages, or has addresses of more than 56 bits. That rules out small
/// integers, and all doubles above 1e-303.
inline bool may_be_address(Index word) { return word >= Index{1} << 16U && word < Index{1} << 56U; }

/// Whether `address` lies in or beside a page that this process has mapped.
[[nodiscard]] bool is_host_address(const std::byte* address);

}  // namespace millrace::detail
