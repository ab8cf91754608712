#pragma once

/// \file
/// Converts typed clauses, such as `to(p, n)`, into `ClauseDescriptor`s.

#include <memory>
#include <millrace/core/detail/array_traits.hpp>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/mapping/clauses.hpp>
#include <millrace/mapping/detail/counted_view.hpp>
#include <millrace/mapping/detail/mapper_traits.hpp>
#include <span>

namespace millrace::detail {

template <class T>
std::byte* bytes_of(T* pointer) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): `read_only` carries the constness.
  return const_cast<std::byte*>(reinterpret_cast<const std::byte*>(pointer));
}

/// Traits of a clause's data: its `element` type, whether a struct's mapper may list it, and
/// `locate`, which stores its address in a descriptor. `Data` is a reference type for an lvalue.
template <class Data>
struct ClauseData {
  using Object = std::remove_reference_t<Data>;
  using element = typename FlatArray<Object>::element;
  static constexpr bool in_struct = std::is_lvalue_reference_v<Data>;

  static void locate(const Object& object, ClauseDescriptor& desc) {
    static_assert(
        !requires(element& e) { e.release(), e[0]; },
        "millrace: a std::unique_ptr to an array has no length; give one, as in "
        "tofrom(p, n)");
    desc.data = desc.slot = bytes_of(std::addressof(object));
    desc.slot_bytes = sizeof(Object);
    desc.section.count = FlatArray<Object>::count;
  }
};

template <class Whole>
struct ClauseData<Sectioned<Whole>> {
  using Bare = std::remove_cvref_t<Whole>;
  static constexpr bool is_unique = requires(Bare& pointer) { pointer.release(), pointer.get(); };
  static constexpr bool is_pointer = std::is_pointer_v<Bare> || is_unique;
  static_assert(is_pointer || contiguous_range<Whole>,
                "millrace: a count or a Section follows a pointer or a contiguous range; for a "
                "part of a View, map a subview");

  static auto* first_of(const Whole& whole) {
    if constexpr (is_unique) {
      return whole.get();
    } else if constexpr (is_pointer) {
      return whole;
    } else {
      static_assert(std::ranges::borrowed_range<Whole>,
                    "millrace: a temporary container would be gone too soon; give it a name first");
      return std::ranges::data(whole);
    }
  }

  using element = std::remove_pointer_t<decltype(first_of(std::declval<const Whole&>()))>;
  static_assert(std::is_object_v<element>, "millrace: cast a void pointer to what it points at");
  static constexpr bool in_struct = is_pointer && std::is_lvalue_reference_v<Whole>;

  static void locate(const Sectioned<Whole>& data, ClauseDescriptor& desc) {
    desc.kind = ClauseDescriptor::Kind::pointer;
    desc.data = bytes_of(first_of(data.whole));
    desc.section = data.section;
    desc.owned = is_unique;
    if constexpr (in_struct) {
      static_assert(sizeof(Bare) == sizeof(void*), "millrace: this deleter has a state");
      desc.slot = bytes_of(std::addressof(data.whole));
      desc.slot_bytes = sizeof(void*);
    } else if constexpr (!is_pointer) {
      const auto [first, count, stride] = data.section;
      const auto size = static_cast<Index>(std::ranges::size(data.whole));
      if (count > 0 && stride > 0 &&
          (first < 0 || first >= size || count - 1 > (size - 1 - first) / stride)) {
        throw ArgumentError("a section of " + std::to_string(count) + " elements from index " +
                            std::to_string(first) + " does not lie within its range of " +
                            std::to_string(size));
      }
    }
  }
};

/// A pointer without a count points to one object, or is null.
template <class Data>
  requires std::is_pointer_v<std::remove_cvref_t<Data>>
struct ClauseData<Data> : ClauseData<Sectioned<Data>> {
  static void locate(const Data& pointer, ClauseDescriptor& desc) {
    static_assert(std::is_class_v<typename ClauseData::element>,
                  "millrace: a pointer to an array needs a length, as in tofrom(p, n)");
    ClauseData<Sectioned<Data>>::locate({pointer, {.count = pointer != nullptr ? 1 : 0}}, desc);
  }
};

template <class Array>
struct ClauseData<Elements<Array>> {
  using element = typename ArrayTraits<const Array&>::element;
  static constexpr bool in_struct = false;

  static Storage storage_of(const Array& array) {
    Storage storage = ArrayTraits<const Array&>::describe(array);  // NOLINT(misc-const-*)
    if constexpr (view_like<Array>) {
      storage.owner = counted_view<plain_view_t<Array>>(std::move(storage.owner));
    }
    return storage;
  }
};

/// The `element` type of a clause and its named `Mapper`, which defaults to the enclosing `Outer`.
template <class Clause, class Outer>
struct ClauseTraits;

template <Direction D, class Data, class Named, class Outer>
struct ClauseTraits<Directed<D, Data, Named>, Outer> {
  using Mapper = std::conditional_t<std::is_void_v<Named>, Outer, Named>;
  using element = typename ClauseData<Data>::element;
  using Erasure = Erased<std::remove_cv_t<element>, Mapper>;
  static constexpr bool in_struct = ClauseData<Data>::in_struct;

  /// Calls `use` with the descriptor of the clause, which is valid only during that call.
  template <class Use>
  static void erase(const Directed<D, Data, Named>& clause, const Use& use) {
    ClauseDescriptor desc{.direction = D,
                          .modifiers = clause.modifiers,
                          .read_only = std::is_const_v<element>,
                          .type = &Erasure::type(),
                          .label = clause.name};
    if constexpr (requires { ClauseData<Data>::locate(clause.data, desc); }) {
      ClauseData<Data>::locate(clause.data, desc);
      use(desc);
    } else {
      const Storage storage = ClauseData<Data>::storage_of(*clause.data.array);
      const bool empty = storage.array.data == nullptr || storage.array.bounds().empty();
      desc.kind = ClauseDescriptor::Kind::elements;
      desc.storage = empty ? nullptr : &storage;
      desc.order = clause.data.order;
      if (desc.label.empty()) desc.label = storage.label;
      use(desc);
    }
  }
};

template <class T, class Outer>
struct ClauseTraits<Skipped<T>, Outer> {
  using Erasure = Erased<std::byte>;
  static constexpr bool in_struct = true;

  template <class Use>
  static void erase(const Skipped<T>& clause, const Use& use) {
    ClauseDescriptor desc{.kind = ClauseDescriptor::Kind::skipped,
                          .slot = bytes_of(clause.member),
                          .slot_bytes = sizeof(T)};
    use(desc);
  }
};

/// Whether copies of a container-like `T` refer to the same array, as copies of a View do.
template <class T, class Named>
inline constexpr bool is_reference_handle =
    kind_of<T, Named> == TypeDescriptor::Kind::handle &&
    (view_like<T> || millrace_view<T> || bitwise_copyable<T>);

/// Whether `Data` is a section of a variable as small as a vector or a span, as in `tofrom(v, n)`.
template <class Data>
inline constexpr bool is_section_of_variable = false;
template <class Whole>
inline constexpr bool is_section_of_variable<Sectioned<Whole&>> =
    !ClauseData<Sectioned<Whole&>>::is_pointer && sizeof(Whole) > sizeof(void*) &&
    sizeof(Whole) <= 4 * sizeof(void*);

/// Erases a clause that the user passed to a region or an update.
template <Direction D, class Data, class Named>
Clause clause_of(const Directed<D, Data, Named>& directed) {
  using Traits = ClauseTraits<Directed<D, Data, Named>, void>;
  using Object = std::remove_cv_t<typename Traits::element>;
  static_assert(
      requires(ClauseDescriptor desc) { ClauseData<Data>::locate(directed.data, desc); },
      "millrace: `elements` is for the mapper of a handle; map the View itself");
  constexpr bool is_object = std::same_as<std::remove_cvref_t<Data>, Object>;
  constexpr bool is_reference = is_object && is_reference_handle<Object, Named>;
  static_assert(D == Direction::to || D == Direction::alloc || is_reference ||
                    !std::is_const_v<typename Traits::element>,
                "millrace: const data cannot be written; use `to`");
  static_assert(!is_object || is_reference || std::is_lvalue_reference_v<Data>,
                "millrace: a temporary would be gone while it is mapped; give it a name first");

  Clause clause{.descriptor = {}, .label = directed.name, .keep = nullptr};
  Traits::erase(directed, [&](const ClauseDescriptor& desc) { clause.descriptor = desc; });
  clause.descriptor.label = {};
  if constexpr (is_reference) {
    const auto copy = std::make_shared<const Object>(directed.data);
    clause.descriptor.data = bytes_of(copy.get());
    clause.keep = copy;
    if (!std::is_lvalue_reference_v<Data>) clause.descriptor.slot = nullptr;
    if (clause.descriptor.slot != nullptr)
      clause.variable = {clause.descriptor.slot, sizeof(Object)};
  } else if constexpr (!is_object) {
    // An array is mapped like a pointer to its elements.
    if (clause.descriptor.kind == ClauseDescriptor::Kind::member) clause.descriptor.slot = nullptr;
    clause.descriptor.kind = ClauseDescriptor::Kind::pointer;
    if (clause.descriptor.slot != nullptr)
      clause.variable = {clause.descriptor.slot, sizeof(void*)};
    if constexpr (is_section_of_variable<Data>)
      clause.variable = std::as_bytes(std::span(std::addressof(directed.data.whole), 1));
  }
  return clause;
}

/// Converts a clause on a window into the same clause on a View of the window's host array.
template <bool Writable, Direction D, class Data, class Named>
auto on_array(const Directed<D, Data, Named>& directed) {
  const auto& window = directed.data;
  const Storage& storage = window.spec().storage;
  if (storage.placement != Placement::host || storage.nesting.type != nullptr) {
    throw ArgumentError(named("window", window.label()) +
                        " is not on plain host data; map the View or the container itself");
  }
  if (Writable && !storage.writable) {
    throw ArgumentError(named("window", window.label()) + " is on const data; map it with `to`");
  }
  using Host = decltype(window.host());
  using View = std::conditional_t<Writable, typename Host::non_const_type, Host>;
  return Directed<D, View, Named>{
      View(reinterpret_cast<typename View::pointer_type>(storage.array.data),
           window.host().layout()),
      directed.modifiers, directed.name.empty() ? window.label() : directed.name};
}

template <Direction D, class Data, class Named>
  requires is_window<std::remove_cvref_t<Data>>
Clause clause_of(const Directed<D, Data, Named>& directed) {
  // Even a read-only window may be copied back, as a swap can give it an array that was written.
  Clause clause;
  if constexpr (D == Direction::from || D == Direction::tofrom ||
                !std::is_const_v<typename std::remove_cvref_t<Data>::value_type>) {
    clause = clause_of(on_array<true>(directed));
  } else {
    clause = directed.data.spec().storage.writable ? clause_of(on_array<true>(directed))
                                                   : clause_of(on_array<false>(directed));
  }
  if constexpr (std::is_lvalue_reference_v<Data>) {
    clause.variable = std::as_bytes(std::span(&directed.data.accessor().data, 1));
  }
  const std::array both{clause.keep, directed.data.spec().storage.owner};
  clause.keep = {std::make_shared<decltype(both)>(both), clause.keep.get()};
  return clause;
}

}  // namespace millrace::detail
