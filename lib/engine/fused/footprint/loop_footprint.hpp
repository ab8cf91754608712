// All that is known of a loop once it has been observed, and the cache that recognises the loop.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <typeindex>

#include "engine/access/stage.hpp"
#include "engine/fused/footprint/view_footprint.hpp"

namespace millrace::detail {

struct LoopFootprint {
  /// The loop index along which it is cut. It equals the rank if the loop runs in one piece.
  int split_index = 0;
  /// One for each of `Stage::views`.
  std::vector<ViewFootprint> views;
  /// Why the loop must not be fused, as a clause such as "it holds ...". It is empty if it may.
  std::string obstacle;
  /// Whether it must be observed once more before it is fused.
  bool is_stale = false;
  /// A slice that the next observation should probe for pointers, and the clusters that it has
  /// touched in each array.
  Interval unprobed_layers;
  std::vector<std::vector<Interval>> unprobed_clusters;
  int failed_probes = 0;
  /// No two footprints that differ have the same number, so plans can be cached by it.
  Index version = 0;
};

/// A footprint belongs to a body's type, its range, the shapes of its Views and the integers that
/// it holds. An integer stops counting once four rising or falling values have given the same
/// footprint, as those of a step counter do, or else twelve values in any order.
class FootprintCache {
 private:
  using Words = std::vector<std::uint32_t>;
  struct Variant {
    Words integers;
    std::shared_ptr<LoopFootprint> footprint;
  };
  /// What is known of one word of the body.
  struct Trend {
    std::uint32_t last = 0;
    bool has_risen = false;
    bool has_fallen = false;
    /// The most values of it that have given one footprint.
    std::size_t alike_values = 1;

    [[nodiscard]] bool is_ignored() const {
      return alike_values >= (has_risen && has_fallen ? 12 : 4);
    }
  };
  /// The loops that differ only in their integers.
  struct Family {
    std::vector<Variant> variants;
    std::vector<bool> is_part_of_double;
    std::vector<Trend> trends;
  };
  struct Usage {
    Index observations = 0;
    Index hits = 0;
  };

 public:
  /// It is valid until the next call of `find`.
  struct Lookup {
    /// Null if the loop is new.
    std::shared_ptr<LoopFootprint> footprint;
    /// False for a body that comes with other arguments each time.
    bool is_worth_observing = true;

    Family* family = nullptr;
    Usage* usage = nullptr;
    Words integers;
  };

  Lookup find(const Stage& stage);
  void store(const Lookup& lookup, const Stage& stage, LoopFootprint observed);

 private:
  std::map<std::pair<std::type_index, std::vector<Index>>, Family> families_;
  std::map<std::type_index, Usage> usage_;
  Index versions_ = 0;
};

}  // namespace millrace::detail
