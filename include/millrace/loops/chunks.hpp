#pragma once

/// \file
/// `chunks`, which splits a Kokkos policy into a range of smaller policies.

#include <algorithm>
#include <millrace/loops/detail/launch/policy.hpp>
#include <ranges>

namespace millrace {

/// A sized random-access range of the policies that split a policy along its outermost index. Make
/// one with `chunks`.
// This is not a `transform_view`, because nvcc rejects one whose elements are not literal types.
template <loop_range Policy>
class Chunks : public std::ranges::view_base {
  static_assert(!detail::is_league<Policy>,
                "millrace: a TeamPolicy has no first league rank, so its chunks are no policies");

  using Traits = detail::PolicyTraits<Policy>;

 public:
  /// A random-access iterator that returns each policy by value.
  class Iterator {
   public:
    using iterator_concept = std::random_access_iterator_tag;
    using value_type = Policy;
    using difference_type = Index;

    Iterator() = default;
    Iterator(const Chunks* chunks, Index number) : chunks_(chunks), number_(number) {}

    Policy operator*() const { return (*chunks_)[number_]; }
    Policy operator[](Index n) const { return (*chunks_)[number_ + n]; }
    Iterator& operator+=(Index n) {
      number_ += n;
      return *this;
    }
    Iterator& operator-=(Index n) { return *this += -n; }
    Iterator& operator++() { return *this += 1; }
    Iterator& operator--() { return *this -= 1; }
    Iterator operator++(int) { return std::exchange(*this, *this + 1); }
    Iterator operator--(int) { return std::exchange(*this, *this - 1); }
    friend Iterator operator+(Iterator at, Index n) { return at += n; }
    friend Iterator operator+(Index n, Iterator at) { return at += n; }
    friend Iterator operator-(Iterator at, Index n) { return at -= n; }
    friend Index operator-(const Iterator& a, const Iterator& b) { return a.number_ - b.number_; }
    auto operator<=>(const Iterator&) const = default;

   private:
    const Chunks* chunks_ = nullptr;
    Index number_ = 0;
  };

  /// \throws ArgumentError unless `length` is positive.
  Chunks(const Policy& policy, Index length)
      : policy_(policy), all_(Traits::iterations(policy).box), length_(length) {
    if (length < 1)
      throw ArgumentError("a chunk cannot have " + std::to_string(length) + " iterations");
  }

  [[nodiscard]] Index size() const {
    return all_.empty() ? 0 : ((all_[Traits::outermost].size() - 1) / length_) + 1;
  }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] Iterator begin() const { return {this, 0}; }
  [[nodiscard]] Iterator end() const { return {this, size()}; }

  /// The policy of the chunk with this number, counted from 0.
  Policy operator[](Index number) const {
    detail::Box part = all_;
    detail::Interval& side = part[Traits::outermost];
    side.begin += number * length_;
    side.end = side.begin + std::min(length_, side.size());
    return Traits::part(policy_, part);
  }

 private:
  Policy policy_;
  detail::Box all_;
  Index length_;
};

/// Splits a count, a `RangePolicy` or an `MDRangePolicy`. Each chunk has `length` iterations along
/// the outermost index, except that the last has the remainder.
/// \throws ArgumentError unless `length` is positive.
template <loop_range Range>
[[nodiscard]] auto chunks(const Range& range, Index length) {
  if constexpr (std::is_class_v<Range>) {
    return Chunks<Range>(range, length);
  } else {
    using Policy = Kokkos::RangePolicy<Kokkos::IndexType<Index>>;
    return Chunks<Policy>(Policy(0, detail::iteration_count(range)), length);
  }
}

}  // namespace millrace
