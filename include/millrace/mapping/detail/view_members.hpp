#pragma once

/// \file
/// Finds the millrace Views among the members of an aggregate, so that they are mapped even if its
/// mapper does not list them. As bytes, they would let kernels use their arrays unnoticed.

#include <millrace/mapping/detail/erase_clauses.hpp>
#include <vector>

namespace millrace::detail {

/// Only these are sure to have elements that a clause accepts.
template <class V>
concept view_of_plain_elements = millrace_view<V> && bitwise_copyable<typename V::value_type> &&
                                 !hides_a_mapper<typename V::non_const_value_type>();

struct ViewMember {
  /// Where the member lies in the object that `ViewFinder`s have initialised.
  std::uintptr_t address;
  void (*list)(std::byte* member, ClauseSink& sink);
};

/// Initialises the same members as a `MemberMarker`.
struct ViewFinder {
  std::vector<ViewMember>* found;

  template <markable M>
  operator M() && {  // NOLINT(google-explicit-constructor)
    if constexpr (view_of_plain_elements<M>) {
      return located<M>();
    } else {
      return M();
    }
  }

  /// Compilers construct a function's only named result in its final place.
  template <class V>
  [[nodiscard]] V located() const {
    V view;
    const auto list = [](std::byte* member, ClauseSink& sink) {
      const auto listed = tofrom(*reinterpret_cast<V*>(member));
      ClauseTraits<std::remove_const_t<decltype(listed)>, void>::erase(
          listed, [&](const ClauseDescriptor& desc) { sink.add(desc); });
    };
    found->push_back({reinterpret_cast<std::uintptr_t>(&view), list});
    return view;
  }
};

/// Passes on the clauses of one object's mapper, and notes which Views they leave out.
template <class T, std::size_t Count>
class UnlistedViews final : public ClauseSink {
 public:
  UnlistedViews(std::byte* object, ClauseSink& sink) : object_(object), sink_(&sink) {}

  void add(const ClauseDescriptor& desc) override {
    for (std::size_t v = 0; v < views().size(); ++v) {
      listed_[v] =
          listed_[v] || (desc.slot <= member(v) && member(v) < desc.slot + desc.slot_bytes);
    }
    sink_->add(desc);
  }

  void add_the_rest() const {
    for (std::size_t v = 0; v < views().size(); ++v) {
      if (!listed_[v]) views()[v].list(member(v), *sink_);
    }
  }

 private:
  /// Here `address` is the offset in a `T`.
  static const std::vector<ViewMember>& views() {
    static const std::vector<ViewMember> all = find(std::make_index_sequence<Count>{});
    return all;
  }

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wconversion"
  /// As in `member_map`, the object is never destroyed.
  template <std::size_t... Member>
  static std::vector<ViewMember> find(std::index_sequence<Member...> /*members*/) {
    alignas(T) static std::array<std::byte, sizeof(T)> bytes;
    std::vector<ViewMember> found;
    ::new (static_cast<void*>(&bytes)) T{(static_cast<void>(Member), ViewFinder{&found})...};
    for (ViewMember& view : found) view.address -= reinterpret_cast<std::uintptr_t>(&bytes);
    std::erase_if(found, [](const ViewMember& view) { return view.address >= sizeof(T); });
    return found;
  }
#pragma GCC diagnostic pop

  [[nodiscard]] std::byte* member(std::size_t v) const { return object_ + views()[v].address; }

  std::byte* object_;
  ClauseSink* sink_;
  std::array<bool, Count> listed_{};
};

}  // namespace millrace::detail
