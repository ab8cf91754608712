#pragma once

/// \file
/// Builds the `ConversionHooks` of a mapper that converts each object to a twin of another type.

#include <memory>
#include <millrace/mapping/detail/mapper_traits.hpp>
#include <millrace/runtime/executor.hpp>
#include <span>

namespace millrace::detail {

template <class T, class Mapper>
struct TwinHooks {
  using Twin = typename Mapper::device_type;
  using OnDevice = element_t<Twin>;

  static_assert(
      requires(const Twin& twin, T& object) { Mapper::unpack_from(twin, object); },
      "millrace: a mapper with pack_to needs `static void unpack_from(const device_type&, "
      "T&)` too; leave it empty if nothing comes back");
  static_assert(kind_of<Twin> != TypeDescriptor::Kind::twinned,
                "millrace: a twin cannot have a twin");

  /// Storage for `room` twins, of which the first `made` are constructed.
  struct Array {
    explicit Array(Index count) : room(count), twins(std::allocator<Twin>().allocate(room)) {}
    Array(const Array&) = delete;
    Array& operator=(const Array&) = delete;
    ~Array() {
      for (Twin& twin : std::span(twins, made)) {
        if constexpr (requires { &Mapper::release; }) Mapper::release(twin);
        std::destroy_at(&twin);
      }
      std::allocator<Twin>().deallocate(twins, room);
    }

    std::size_t room;
    Twin* twins;
    std::size_t made = 0;
  };

  static std::shared_ptr<void> allocate(const std::byte* host, Index count) {
    const auto array = std::make_shared<Array>(count);
    for ([[maybe_unused]] const T& object : std::span(reinterpret_cast<const T*>(host), count)) {
      if constexpr (requires { &Mapper::allocate; }) {
        new (array->twins + array->made) Twin(Mapper::allocate(object));
      } else {
        new (array->twins + array->made) Twin();
      }
      ++array->made;
    }
    return {array, array->twins};
  }

  static void pack_to(const std::byte* host, std::byte* twins, Index count) {
    for (Index i = 0; i < count; ++i) {
      Mapper::pack_to(reinterpret_cast<const T*>(host)[i], reinterpret_cast<Twin*>(twins)[i]);
    }
  }

  static void unpack_from(const std::byte* twins, std::byte* host, Index count) {
    for (Index i = 0; i < count; ++i) {
      Mapper::unpack_from(reinterpret_cast<const Twin*>(twins)[i], reinterpret_cast<T*>(host)[i]);
    }
  }

  template <auto Hook>
  static void on_device(const ExecutorContext& context, const std::byte* twins, std::byte* device,
                        Index count) {
    Hook(Executor(context), std::span(reinterpret_cast<const Twin*>(twins), count),
         reinterpret_cast<OnDevice*>(device));
  }

  static constexpr ConversionHooks erase() {
    ConversionHooks hooks{allocate, pack_to, nullptr, nullptr, unpack_from};
    if constexpr (requires { &Mapper::unpack_to; }) hooks.unpack_to = on_device<&Mapper::unpack_to>;
    if constexpr (requires { &Mapper::pack_from; }) hooks.pack_from = on_device<&Mapper::pack_from>;
    return hooks;
  }
};

}  // namespace millrace::detail
