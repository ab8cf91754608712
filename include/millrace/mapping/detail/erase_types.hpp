#pragma once

/// \file
/// Builds the `TypeDescriptor` of a type and its mapper, and checks the mapper at compile time.

#include <cstring>
#include <millrace/mapping/detail/erase_clauses.hpp>
#include <millrace/mapping/detail/erase_twins.hpp>
#include <millrace/mapping/detail/view_members.hpp>
#include <tuple>

namespace millrace::detail {

/// Returns the size of `Base` without the tail padding in which a derived class may put members.
template <class Base, std::size_t Spare = alignof(Base) - 1>
consteval std::size_t bytes_as_base() {
  if constexpr (std::is_empty_v<Base>) {
    return 0;
  } else if constexpr (Spare == 0) {
    return sizeof(Base);
  } else {
    struct Derived : Base {
      std::array<char, Spare> members;
    };
    return sizeof(Derived) == sizeof(Base) ? sizeof(Base) - Spare
                                           : bytes_as_base<Base, Spare - 1>();
  }
}

template <class T, class Named>
struct Erased {
  using Mapper = typename MapperTraits<T, Named>::Mapper;
  using Inner = typename MapperTraits<T, Named>::Inner;
  static constexpr TypeDescriptor::Kind kind = MapperTraits<T, Named>::kind;

  static_assert(!is_window<T>,
                "millrace: a window cannot be part of mapped data; let the body hold it by value, "
                "and name it in the region itself");
  static_assert(kind != TypeDescriptor::Kind::plain || bitwise_copyable<T> || is_window<T>,
                "millrace: this type is not trivially copyable, so say what it owns: `template <> "
                "struct millrace::mapper<T> { static auto describe(T& t) { return "
                "std::tuple{millrace::tofrom(t.pointer, t.length), millrace::tofrom(t.member)}; } "
                "};`. If it is a member that kernels do not use, list it with millrace::skip");
  static_assert(kind != TypeDescriptor::Kind::plain || !hides_a_mapper<T>(),
                "millrace: a member or a base of this type has a mapper, so it needs one too: "
                "specialise millrace::mapper<T>, and list that member or base in its `describe`");
  static_assert(kind != TypeDescriptor::Kind::plain || !strided_mdspan<T>,
                "millrace: an mdspan has no mapper; map a View, or its pointer with a length");
  static_assert(kind != TypeDescriptor::Kind::twinned || makes_twins<Mapper, T>,
                "millrace: a mapper needs `static auto describe(T&)`, or else a `device_type` and "
                "`static void pack_to(const T&, device_type&)`");
  static_assert(std::is_void_v<Inner> || kind == TypeDescriptor::Kind::handle ||
                    FlatArray<T>::count > 1,
                "millrace: this named mapper is not for this type, nor for its elements");
  static_assert(alignof(T) <= 256, "millrace: mapped types may be aligned to 256 bytes at most");

  using device_type = element_t<T, Named>;

  static const TypeDescriptor& type() {
    static constexpr auto reaches = reached();
    static const TypeDescriptor erased{.kind = kind,
                                       .bytes = sizeof(T),
                                       .alignment = alignof(T),
                                       .name = &typeid(T),
                                       .is_class = std::is_class_v<T>,
                                       .may_own = !bitwise_copyable<T>,
                                       .has_pointers = leading.has_pointer,
                                       .differs = differs(),
                                       .describe = describe,
                                       .attach = attach,
                                       .hooks = &hooks,
                                       .members = members(),
                                       .reaches = reaches};
    return erased;
  }

 private:
  static constexpr bool has_clauses =
      kind == TypeDescriptor::Kind::described || kind == TypeDescriptor::Kind::handle;

  static constexpr ConversionHooks hooks = [] {
    if constexpr (kind == TypeDescriptor::Kind::twinned) return TwinHooks<T, Mapper>::erase();
    return ConversionHooks{};
  }();

  static constexpr LeadingMembers leading = [] {
    if constexpr (kind != TypeDescriptor::Kind::handle) {
      return leading_members<T>();
    } else {
      return LeadingMembers{};
    }
  }();

  static constexpr decltype(TypeDescriptor::members) members() {
    if constexpr (leading.count > 0) {
      return member_map<T, leading.count, leading.are_all>;
    } else {
      return nullptr;
    }
  }

  static constexpr bool differs() {
    if constexpr (requires { Mapper::same_bytes; }) return !Mapper::same_bytes;
    return kind == TypeDescriptor::Kind::handle || kind == TypeDescriptor::Kind::twinned;
  }

  template <class... Clauses>
  static constexpr auto reached_by(std::tuple<Clauses...>* /*clauses*/) {
    static_assert(kind != TypeDescriptor::Kind::handle || sizeof...(Clauses) == 1,
                  "millrace: a mapper with `attach` describes exactly one array");
    static_assert(
        kind == TypeDescriptor::Kind::handle || (... && ClauseTraits<Clauses, Inner>::in_struct),
        "millrace: list the member itself, so that the device's copy can be attached: "
        "tofrom(t.pointer, n), or tofrom(t.pointer, Section{.first = k, .count = n})");
    return std::array<TypeGetter, sizeof...(Clauses)>{
        &ClauseTraits<Clauses, Inner>::Erasure::type...};
  }

  static constexpr auto reached() {
    if constexpr (has_clauses) {
      return reached_by(static_cast<decltype(Mapper::describe(std::declval<T&>()))*>(nullptr));
    } else if constexpr (kind == TypeDescriptor::Kind::twinned) {
      return std::array<TypeGetter, 1>{&Erased<typename Mapper::device_type>::type};
    } else {
      return std::array<TypeGetter, 0>{};
    }
  }

  template <class Listed>
  static void add(const Listed& listed, [[maybe_unused]] const T& object, ClauseSink& sink) {
    using Traits = ClauseTraits<Listed, Inner>;
    if constexpr (clause<Listed>) {
      using Member = std::remove_cv_t<typename Traits::element>;
      static_assert(kind != TypeDescriptor::Kind::handle ||
                        std::same_as<element_t<Member, Inner>, element_t<Member>>,
                    "millrace: a named mapper cannot change the device type of a container's "
                    "elements; map their pointer with a length");
      static_assert(
          kind_of<Member, typename Traits::Mapper> != TypeDescriptor::Kind::twinned ||
              sizeof(Member) >= sizeof(void*) ||
              !std::same_as<typename FlatArray<std::remove_cvref_t<decltype(listed.data)>>::element,
                            Member>,
          "millrace: a member with a twin needs the size of a pointer, which takes its place");
    }
    Traits::erase(listed, [&](ClauseDescriptor& desc) {
      if constexpr (requires { Mapper::owns_array; }) desc.owned = Mapper::owns_array;
      if constexpr (requires { &Mapper::packed_items; })
        desc.packed_items = Mapper::packed_items(object);
      if constexpr (clause<Listed>) {
        using Member = std::remove_cvref_t<decltype(listed.data)>;
        if constexpr (std::is_base_of_v<Member, T> && !std::same_as<Member, T>) {
          desc.slot_bytes = bytes_as_base<Member>();
        }
      }
      sink.add(desc);
    });
  }

  static void describe(std::byte* object, ClauseSink& sink) {
    if constexpr (leading.has_millrace_view) {
      UnlistedViews<T, leading.count> views(object, sink);
      add_listed(object, views);
      views.add_the_rest();
    } else {
      add_listed(object, sink);
    }
  }

  static void add_listed([[maybe_unused]] std::byte* object, [[maybe_unused]] ClauseSink& sink) {
    if constexpr (has_clauses) {
      T& typed = *reinterpret_cast<T*>(object);
      std::apply([&](const auto&... listed) { (add(listed, typed, sink), ...); },
                 Mapper::describe(typed));
    }
  }

  static void attach([[maybe_unused]] const std::byte* object,
                     [[maybe_unused]] const StridedArray& device, [[maybe_unused]] std::byte* out) {
    if constexpr (kind == TypeDescriptor::Kind::handle) {
      using Form = typename Mapper::device_type;
      static_assert(
          sizeof(Form) <= sizeof(T) &&
              alignof(Form) <= alignof(T),  // NOLINT(misc-redundant-expression)
          "millrace: the device_type of a handle takes its place, so it cannot be larger");
      const Form form =
          Mapper::attach(*reinterpret_cast<const T*>(object), Placed{device.data, device.strides});
      std::memcpy(out, static_cast<const void*>(&form), sizeof(Form));
    }
  }
};

}  // namespace millrace::detail
