#pragma once

#include <type_traits>

namespace millrace {

/// Specialise it to say what a `T` owns, or what stands for it on the device.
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

/// A type with a default mapper.
template <class T>
concept has_mapper = !requires { typename mapper<std::remove_cv_t<T>>::unspecialised; };

namespace detail {

struct Type;

/// Defined by the mapping layer: `type()` erases `T` under the mapper `Named`, or under its default
/// if that is void, and `device_type` is what kernels see of it.
template <class T, class Named = void>
struct Erased;

}  // namespace detail
}  // namespace millrace
