#pragma once

/// \file
/// Queries whether data is on the device, and how kernels refer to it.

#include <millrace/mapping/containers.hpp>
#include <millrace/mapping/detail/erase_types.hpp>
#include <millrace/mapping/views.hpp>
#include <millrace/runtime/detail/map_operations.hpp>
#include <millrace/runtime/executor.hpp>

namespace millrace {
namespace detail {

/// Returns a clause unchanged, and wraps other data in `alloc`. A bare pointer means one element.
template <class Named, class Data>
auto query_clause(Data&& data) {
  if constexpr (clause<Data>) {
    return std::forward<Data>(data);
  } else if constexpr (std::is_pointer_v<std::remove_cvref_t<Data>>) {
    using Pointer = std::remove_cvref_t<Data>;
    return Directed<Direction::alloc, Sectioned<Pointer>, Named>{
        {data, {.count = data != nullptr ? 1 : 0}}};
  } else if constexpr (requires { data.release(), data[0]; }) {
    return query_clause<Named>(data.get());
  } else {
    return Directed<Direction::alloc, Data, Named>{std::forward<Data>(data)};
  }
}

/// Whether `T`, or else its twin, is container-like, so that `device` returns it by value.
template <class T, class Named>
consteval bool is_given_by_value() {
  if constexpr (kind_of<T, Named> == TypeDescriptor::Kind::twinned) {
    return kind_of<typename MapperTraits<T, Named>::Mapper::device_type> ==
           TypeDescriptor::Kind::handle;
  } else {
    return kind_of<T, Named> == TypeDescriptor::Kind::handle;
  }
}

template <Direction D, class Data, class Named>
auto device_form_of(const ExecutorContext& context, const ScopedRef* scope,
                    const Directed<D, Data, Named>& directed) {
  using Element = typename ClauseData<Data>::element;
  using Object = std::remove_cv_t<Element>;
  constexpr bool by_value =
      std::same_as<std::remove_cvref_t<Data>, Object> && is_given_by_value<Object, Named>();
  using Form = std::conditional_t<by_value, device_t<Object, Named>, element_t<Element, Named>*>;
  if constexpr (view_like<Form> || millrace_view<Form>) {
    constexpr Placement placement = placement_of<typename Form::memory_space>();
    if (placement == (context.instance.on_host ? Placement::device : Placement::host)) {
      throw ArgumentError(std::string("a View in ") + Form::memory_space::name() +
                          " is of no use on " + context.instance.name +
                          "; ask with the mapper ViewAs<void, Space>");
    }
  }
  alignas(Form) std::array<std::byte, sizeof(Form)> bytes{};
  device_form(context, clause_of(directed), scope, bytes.data());
  return Form(*std::launder(reinterpret_cast<const Form*>(bytes.data())));
}

template <Direction D, class Data, class Named>
  requires is_window<std::remove_cvref_t<Data>>
auto device_form_of(const ExecutorContext& context, const ScopedRef* scope,
                    const Directed<D, Data, Named>& directed) {
  if (directed.data.spec().storage.origin != Indices{}) {
    throw ArgumentError("a View would lose the first indices of " +
                        named("window", directed.data.label()) +
                        "; ask for the device form of its OffsetView");
  }
  constexpr bool returns = D == Direction::from || D == Direction::tofrom;
  return device_form_of(context, scope, on_array<returns>(directed));
}

}  // namespace detail

/// Whether `data` is on the device of `exec`, which it always is where memory is shared. Pass an
/// object, or a clause for a section. The query ignores the arrays that the object owns, and does
/// not wait for transfers that were started with `nowait`.
template <class Named = void, class Data>
  requires std::is_object_v<std::remove_reference_t<Data>>
[[nodiscard]] bool is_present(const Executor& exec, Data&& data) {
  return detail::is_present(
      exec.context(), detail::clause_of(detail::query_clause<Named>(std::forward<Data>(data))));
}

/// Returns what kernels use for `data` while it is mapped: a pointer for an object, an array or a
/// pointer, and the device form for a View, a window or a container.
/// \throws AbsentError if `data` is not mapped.
template <class Named = void, class Data>
  requires std::is_object_v<std::remove_reference_t<Data>>
[[nodiscard]] auto device(const Executor& exec, Data&& data) {
  return detail::device_form_of(exec.context(), nullptr,
                                detail::query_clause<Named>(std::forward<Data>(data)));
}

/// Whether kernels on `exec` use host data in place, so that mapping costs nothing.
[[nodiscard]] bool shares_memory(const Executor& exec);

/// Guards code that passes host pointers to kernels without mapping them.
/// \throws ArgumentError unless `shares_memory(exec)`.
void require_shared_memory(const Executor& exec);

}  // namespace millrace
