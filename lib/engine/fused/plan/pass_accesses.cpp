// Divides arrays into regions, adds margins to footprints, and follows discards through a pass.
#include "engine/fused/plan/pass_accesses.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/arithmetic.hpp"
#include "engine/paged/footprint.hpp"

namespace millrace::detail {
namespace {

/// A use, and its loop.
struct HeldUse {
  PassUse* use;
  const PassLoop* loop;
};

void find_regions(PassShape& shape, std::vector<HeldUse> uses) {
  std::ranges::sort(uses, {}, [](const HeldUse& held) { return held.use->offsets.begin; });
  const std::size_t first = shape.regions.size();
  for (const auto& [use, loop] : uses) {
    if (shape.regions.size() == first || shape.regions.back().end <= use->offsets.begin)
      shape.regions.push_back(use->offsets);
    shape.regions.back() = hull_of(shape.regions.back(), use->offsets);
    use->region = static_cast<int>(shape.regions.size()) - 1;
  }
}

/// The elements of a row or a plane, as far as one use shows them.
Index layer_of(const PassUse& use, bool guesses_planes) {
  const ViewFootprint& footprint = use.footprint;
  if (use.layer_elements > 1) return use.layer_elements;
  const auto speed = static_cast<Index>(std::ceil(std::abs(footprint.speed)));
  if (footprint.is_table || speed > 2) return std::max<Index>(speed, 1);
  // A flat loop shows its rows only if it reaches into the next one. Otherwise they are guessed,
  // so that a few of them cover a row of a square, or a plane of a cube.
  return std::max(
      speed > 0 ? footprint.reach.size() / 2 : 0,
      static_cast<Index>(std::pow(static_cast<double>(use.span()), guesses_planes ? 0.625 : 0.5)));
}

bool crosses_an_array(const PassLoop& loop) {
  return std::ranges::any_of(loop.uses, [&](const PassUse& use) {
    return !use.footprint.is_table && use.footprint.speed != 0 &&
           use.footprint.over(loop.layers).size() > use.span() / 8;
  });
}

/// Only a loop that reads the same elements in each chunk has to count as a reader of a table.
void order_doubtful_uses(std::span<const HeldUse> uses) {
  for (const auto& [use, loop] : uses) {
    ViewFootprint& footprint = use->footprint;
    if (footprint.speed != 0 || !crosses_an_array(*loop)) footprint.seems_read_only = false;
    if (!use->is(ViewFootprint::Kind::untouched) || !crosses_an_array(*loop)) continue;
    const ViewUse shape{.addresses = use->offsets,
                        .element_bytes = use->element_bytes,
                        .layer_elements = use->layer_elements};
    footprint = presume_from_range(shape, loop->layers);
    footprint.is_table = true;
  }
}

/// The bytes of a layer of each array. Flat arrays of one size have the same rows and planes.
std::vector<Index> layers_of(const PassShape& shape, bool guesses_planes) {
  std::vector<Index> own(shape.arrays.size());
  std::map<Index, Index> flat;
  for (const PassLoop& loop : shape.loops) {
    for (const PassUse& use : loop.uses) {
      if (use.is(ViewFootprint::Kind::untouched)) continue;
      const Index bytes = layer_of(use, guesses_planes) * use.element_bytes;
      Index& layer = use.layer_elements > 1 ? own[use.array] : flat[shape.arrays[use.array].bytes];
      layer = std::max(layer, bytes);
    }
  }
  for (std::size_t a = 0; a < own.size(); ++a) {
    if (own[a] == 0) own[a] = flat[shape.arrays[a].bytes];
  }
  return own;
}

void add_margins(std::span<const HeldUse> uses, Index margin, Index layer_bytes) {
  bool has_writer = false;
  for (const auto& [use, loop] : uses)
    has_writer = has_writer || (!use->is(ViewFootprint::Kind::untouched) && !use->only_reads());
  for (const auto& [use, loop] : uses) {
    ViewFootprint& footprint = use->footprint;
    const Index layer = ceil_div(layer_bytes, use->element_bytes);
    // A stencil that has been seen to reach both ways has used one layer of its margin already.
    const bool is_stencil = footprint.speed != 0 && 2 * footprint.reach.size() > 5 * layer;
    footprint.reach = footprint.reach.grown((margin - (is_stencil ? 1 : 0)) * layer);
    // An index into a table may well depend on data, as that of a histogram does.
    const bool stays_in_table =
        footprint.is_table && footprint.speed == 0 && use->is(ViewFootprint::Kind::observed) &&
        (footprint.reach.contains({0, use->span()}) || crosses_an_array(*loop));
    if (stays_in_table || (footprint.seems_read_only && (!has_writer || footprint.speed == 0))) {
      use->is_checked = false;
      footprint.widen_to(use->span());
    }
  }
}

/// Sets `dead_after` of the role, and `wants_touches` of the uses.
void follow_discards(const PassShape& shape, int array, std::span<const HeldUse> uses,
                     ArrayRole& role) {
  IntervalSet& dead = role.dead_after = shape.arrays[array].dead;
  std::vector<PassUse*> presumed;
  auto next = uses.begin();
  for (const PassLoop& loop : shape.loops) {
    for (; next != uses.end() && next->loop == &loop; ++next) {
      PassUse& use = *next->use;
      if (!use.writable) continue;
      if (use.is(ViewFootprint::Kind::presumed)) presumed.push_back(&use);
      if (!use.is(ViewFootprint::Kind::observed)) continue;
      for (const Interval& part : use.touched(loop.layers))
        dead.remove(use.is_checked ? part : use.offsets);
    }
    for (const PassDiscard& discard : loop.discards) {
      if (discard.array != array) continue;
      dead.add(discard.offsets);
      std::erase_if(presumed,
                    [&](const PassUse* use) { return discard.offsets.contains(use->offsets); });
    }
  }
  for (PassUse* use : presumed) use->wants_touches = dead.overlaps(use->offsets);
}

ArrayRole role_of(const PassShape& shape, int a, std::span<const HeldUse> uses) {
  const PassArray& array = shape.arrays[a];
  const Interval all{0, array.bytes};
  IntervalSet touched;
  Index direct = 0;
  bool is_table = false;
  bool is_written = false;
  for (const auto& [use, loop] : uses) {
    is_table = is_table || use->footprint.is_table;
    is_written = is_written || use->writable;
    if (!use->is(ViewFootprint::Kind::observed)) continue;
    for (const Interval& part : use->touched(loop->layers)) touched.add(part);
    direct = saturate(direct + saturating_product(use->footprint.accesses, direct_access_bytes));
  }
  const Index swept = touched.size_within(all);
  const bool is_shared = !uses.empty() && uses.front().loop != uses.back().loop && is_written;
  const bool sweeps = !is_table && swept <= direct;
  ArrayRole role{.is_streamed = array.may_stream && sweeps &&
                                touched.overlaps({array.resident_bytes, array.bytes}),
                 .is_watched = is_table && is_shared,
                 .dead_after = {}};
  for (const auto& [use, loop] : uses) {
    use->is_checked = use->is_checked &&
                      (role.is_streamed || is_shared || use->is(ViewFootprint::Kind::untouched));
  }
  follow_discards(shape, a, uses, role);

  Index uploaded = 0;
  Index downloaded = 0;
  for (const Interval& part : touched.within(all)) {
    uploaded += part.size() - array.dead.size_within(part);
    downloaded += is_written ? part.size() - role.dead_after.size_within(part) : 0;
  }
  role.link_bytes = sweeps ? std::max(uploaded, downloaded) : std::min(direct, 16 * array.bytes);
  role.is_temporary = sweeps && swept > 0 && role.link_bytes == 0;
  return role;
}

}  // namespace

std::vector<ArrayRole> assign_roles(PassShape& shape, Index margin) {
  std::vector<std::vector<HeldUse>> uses(shape.arrays.size());
  for (PassLoop& loop : shape.loops) {
    for (PassUse& use : loop.uses) uses[use.array].push_back({&use, &loop});
  }
  for (std::size_t a = 0; a < uses.size(); ++a) {
    if (shape.arrays[a].is_ordered) order_doubtful_uses(uses[a]);
  }
  const std::vector<Index> layers = layers_of(shape, margin > 2);
  std::vector<ArrayRole> roles;
  for (int a = 0; a < std::ssize(uses); ++a) {
    find_regions(shape, uses[a]);
    add_margins(uses[a], margin, layers[a]);
    roles.push_back(role_of(shape, a, uses[a]));
  }
  return roles;
}

}  // namespace millrace::detail
