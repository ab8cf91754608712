#pragma once

/// \file
/// The trait `mapper`, which tells millrace how to deep-copy a user's type to the device.

#include <type_traits>

namespace millrace {

/// Specialise this trait to list the memory that a `T` owns, or to give `T` another type on the
/// device.
///
/// ```cpp
/// template <>
/// struct millrace::mapper<Vec> {
///   static auto describe(Vec& v) { return std::tuple{millrace::tofrom(v.data, v.len)}; }
/// };
/// ```
/// docs/mappers.md has the other forms.
template <class T>
struct mapper {  // NOLINT(readability-identifier-naming): a trait, like those of the standard.
  using unspecialised = T;
};

/// A type for which `mapper` is specialised.
template <class T>
concept has_mapper = !requires { typename mapper<std::remove_cv_t<T>>::unspecialised; };

namespace detail {

struct TypeDescriptor;

/// The mapping layer defines this. Its `type()` returns the descriptor of `T` under the mapper
/// `Named`, or under the default mapper if `Named` is void. Its `device_type` is the type that
/// kernels see.
template <class T, class Named = void>
struct Erased;

}  // namespace detail
}  // namespace millrace
