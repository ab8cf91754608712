// The loop bodies of the model test. Each runs on millrace Views, and serially on plain host Views.
#pragma once

#include <millrace/millrace.hpp>

namespace millrace::test::view_model {

using Value = unsigned long long;

/// In the model, an element that is at least this large has an unspecified value. `mix` and sums
/// pass that on, and no sum of specified values gets so large.
inline constexpr Value unspecified = Value{1} << 40U;

KOKKOS_INLINE_FUNCTION Value mix(Value a, Value b) {
  return (a | b) >= unspecified ? Value{unspecified} : ((3 * a) + b) % 65521;
}

KOKKOS_INLINE_FUNCTION Index wrap(Index i, Index n) {
  return i >= 0 && i < n ? i : ((i % n) + n) % n;
}

enum class Write : std::uint8_t { all, update, some, atomic, none };

/// Iteration `p` of a flat loop is at `first + stride * p / divisor`, with periodic wrap.
struct Walk {
  Index first = 0;
  Index stride = 1;
  Index divisor = 1;
  /// Whether `p` comes from an array of doubles.
  bool is_indirect = false;
};

struct Rule {
  Walk read;
  Walk write;
  /// A flat loop splits each array into so many equal parts, and sweeps them together.
  Index components = 1;
  /// The distance of the stencil's neighbours.
  Index reach = 0;
  bool is_periodic = false;
  /// Whether the loop indices of a 2D loop are the array's in the other order.
  bool is_transposed = false;
  Write how = Write::all;
  /// `Write::some` writes runs of this length, and a team has so many iterations.
  Index run = 1;
  Index iterations = 0;
  /// The first iteration whose indirect position is irregular.
  Index jump = -1;
  Value salt = 0;
};

/// The element at position `k` in the order of storage.
template <class V>
KOKKOS_FUNCTION auto element(const V& view, Index k) -> typename V::reference_type {
  const bool is_left = view.stride(0) < view.stride(1);
  const Index line = view.extent_int(is_left ? 0 : 1);
  return is_left ? view(k % line, k / line) : view(k / line, k % line);
}

template <template <class, class...> class V, class Memory>
struct Operands {
  V<Value**, Kokkos::LayoutStride, Memory> out;
  V<const Value**, Kokkos::LayoutStride, Memory> in;
  V<const double*, Memory> places;
  /// The addresses at which the iterations before and at the jump have found their elements.
  V<std::uintptr_t*, Memory> addresses;
  Rule rule;

  [[nodiscard]] KOKKOS_FUNCTION Index position(const Walk& walk, Index i) const {
    const Index p = walk.is_indirect ? static_cast<Index>(places(i)) : i;
    return walk.first + (walk.stride * p / walk.divisor);
  }
  [[nodiscard]] KOKKOS_FUNCTION Index inside(Index i, Index n) const {
    return rule.is_periodic ? wrap(i, n) : Kokkos::clamp<Index>(i, 0, n - 1);
  }

  [[nodiscard]] KOKKOS_FUNCTION Value read(Index i, Index component) const {
    const Index n = static_cast<Index>(in.size()) / rule.components;
    const Index at = wrap(position(rule.read, i), n);
    return mix(element(in, (component * n) + inside(at - rule.reach, n)),
               element(in, (component * n) + inside(at + rule.reach, n)));
  }
  [[nodiscard]] KOKKOS_FUNCTION Value& target(Index i, Index component) const {
    const Index n = static_cast<Index>(out.size()) / rule.components;
    return element(out, (component * n) + wrap(position(rule.write, i), n));
  }
  KOKKOS_FUNCTION void write(Value& to, Index i, Value from) const {
    const Value value = mix(from, rule.salt + i);
    if (rule.how == Write::update) to = mix(to, value);
    if (rule.how == Write::atomic) Kokkos::atomic_add(&to, value);
    if (rule.how == Write::all || (rule.how == Write::some && i / rule.run % 3 == 0)) to = value;
  }

  /// One iteration of a flat loop. Returns what it has read.
  KOKKOS_FUNCTION Value step(Index i) const {  // NOLINT(modernize-use-nodiscard)
    Value all = 0;
    for (Index c = 0; c < rule.components; ++c) {
      const Value value = read(i, c);
      Value& to = target(i, c);
      write(to, i, value);
      if (c == 0 && rule.jump > 0 && (i == rule.jump - 1 || i == rule.jump)) {
        addresses(i + 1 - rule.jump) = reinterpret_cast<std::uintptr_t>(&to);
      }
      all = mix(all, value);
    }
    return all;
  }
};

template <class Data>
struct Flat {
  Data data;
  KOKKOS_FUNCTION void operator()(Index i) const { data.step(i); }
};

template <class Data>
struct Sum {
  Data data;
  KOKKOS_FUNCTION void operator()(Index i, Value& sum) const { sum += data.step(i); }
};

template <class Data>
struct Prefix {
  Data data;
  KOKKOS_FUNCTION void operator()(Index i, Value& sum, bool is_final) const {
    sum += data.read(i, 0);
    if (is_final) data.write(data.target(i, 0), i, sum);
  }
};

template <class Data>
struct Teams {
  Data data;
  KOKKOS_FUNCTION void operator()(const Kokkos::TeamPolicy<>::member_type& team) const {
    const Index begin = team.league_rank() * data.rule.run;
    const Index end = Kokkos::min(begin + data.rule.run, data.rule.iterations);
    for (Index i = begin + team.team_rank(); i < end; i += team.team_size()) data.step(i);
  }
};

template <class Data>
struct Grid {
  Data data;
  KOKKOS_FUNCTION void operator()(Index a, Index b) const {
    const Rule& rule = data.rule;
    const Index rows = data.out.extent_int(0);
    const Index columns = data.out.extent_int(1);
    Index i = rule.is_transposed ? b : a;
    Index j = rule.is_transposed ? a : b;
    if (rule.write.stride < 0) {
      i = rows - 1 - i;
      j = columns - 1 - j;
    }
    Value value = 0;
    for (Index d = -rule.reach; d <= rule.reach; d += Kokkos::max<Index>(2 * rule.reach, 1)) {
      value = mix(value, mix(data.in(data.inside(i + d, rows), j),
                             data.in(i, data.inside(j + d, columns))));
    }
    data.write(data.out(i, j), i + j, value);
  }
};

}  // namespace millrace::test::view_model
