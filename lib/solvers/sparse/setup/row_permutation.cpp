// Sorts the rows by block, colour and group, and lays out their sliced ELLPACK storage.
#include "solvers/sparse/setup/row_permutation.hpp"

#include <Kokkos_Sort.hpp>
#include <bit>

namespace millrace::sparse::detail {
namespace {

struct SortKey {
  PartitionView block, colour, group;
  Index colours, groups;

  KOKKOS_FUNCTION Index operator()(Index row) const {
    return (((block(row) * colours) + colour(row)) * groups) + group(row);
  }
};

/// This is a parallel counting sort, because `Kokkos::sort` uses only one thread on a host.
void sort_on_host(const HostOrDevice& where, const SortKey& key, RowPermutation& perm) {
  const Index rows = perm.rows;
  const Index keys = (std::ssize(perm.starts) - 1) * key.groups;
  const Index shares = std::clamp<Index>(rows / (keys + 4096), 1, where.concurrency());
  std::vector<std::vector<int>> counts(shares);
  const auto in_shares = [&](const auto& visit) {
    Kokkos::parallel_for("millrace::sort", IndexRange<HostExec>(where.host(), 0, shares),
                         [&](Index share) {
                           counts[share].resize(keys);
                           const Index end = rows * (share + 1) / shares;
                           for (Index row = rows * share / shares; row < end; ++row)
                             visit(row, counts[share][key(row)]);
                         });
    where.fence();
  };
  in_shares([](Index /*row*/, int& count) { ++count; });
  int start = 0;
  for (Index k = 0; k < keys; ++k) {
    if (k % key.groups == 0) perm.starts[k / key.groups] = start;
    for (std::vector<int>& count : counts) start += std::exchange(count[k], start);
  }
  perm.starts.back() = start;
  in_shares([&](Index row, int& next) {
    perm.position_of.get()[row] = next;
    perm.row_at.get()[next++] = row;
  });
  perm.kernel_starts = where.upload(perm.starts);
}

/// Sorts integers whose upper bits hold the key and whose lower `row_bits` hold the row.
template <class Word>
void sort_on_device(const HostOrDevice& where, const SortKey& key, unsigned row_bits,
                    RowPermutation& perm) {
  const Index rows = perm.rows;
  const SharedBuffer<Word> array = where.array<Word>(rows);
  Word* sorted = array.get();
  where.each(
      "millrace::keys", rows,
      KOKKOS_LAMBDA(Index row) { sorted[row] = (static_cast<Word>(key(row)) << row_bits) + row; });
  where.visit([&]<class Space>(const Space& space) {
    if constexpr (!std::same_as<Space, HostExec>) {
      Kokkos::sort(space, Kokkos::View<Word*, Space>(sorted, rows));
    }
  });
  const Index segments = std::ssize(perm.starts) - 1;
  perm.kernel_starts = where.array<int>(segments + 1);
  int* starts = perm.kernel_starts.get();
  int* row_at = perm.row_at.get();
  int* position_of = perm.position_of.get();
  const std::uint32_t groups = key.groups;
  where.each(
      "millrace::positions", rows + 1, KOKKOS_LAMBDA(Index position) {
        const auto segment = [&](Index at) -> Index {
          return at == rows ? segments
                            : static_cast<std::uint32_t>(sorted[at] >> row_bits) / groups;
        };
        const Index own = segment(position);
        for (Index s = position == 0 ? 0 : segment(position - 1) + 1; s <= own; ++s) {
          starts[s] = position;
        }
        if (position == rows) return;
        row_at[position] = sorted[position] & ((Word{1} << row_bits) - 1);
        position_of[row_at[position]] = position;
      });
  perm.starts = where.download(starts, segments + 1);
}

void cut_slices(const HostOrDevice& where, const Graph& graph, RowPermutation& perm) {
  const Index slices = perm.slices();
  perm.offsets = where.array<Index>(slices + 1);
  const SharedBuffer<bool> flags = where.array<bool>(slices);
  Index* offsets = perm.offsets.get();
  bool* ragged = flags.get();
  const int* row_at = perm.row_at.get();
  where.each(
      "millrace::cut_slices", slices, KOKKOS_LAMBDA(Index slice) {
        Index width = 0;
        Index total = 0;
        const Index end = Kokkos::min((slice + 1) * lanes, graph.rows);
        for (Index position = slice * lanes; position < end; ++position) {
          const Index length = graph.length(row_at[position]) - 1;
          width = Kokkos::max(width, length);
          total += length;
        }
        // A GPU processes a ragged slice row by row, which costs as much as a padded width of 32.
        ragged[slice] = width > 128 || width > 32 + (2 * total / lanes);
        offsets[slice] = lanes * (ragged[slice] ? 1 + slices_up_to(total) : width);
      });
  perm.slots = where.exclusive_scan(offsets, slices);
  where.each(
      "millrace::cut_slices", slices,
      KOKKOS_LAMBDA(Index slice) { offsets[slice] += ragged[slice] ? 1 : 0; });
  where.fence();
}

}  // namespace

RowPermutation permute_rows(const HostOrDevice& where, const Graph& graph, const Partition& blocks,
                            const Partition& colours, const Partition& groups) {
  RowPermutation perm;
  perm.rows = graph.rows;
  perm.blocks = blocks.count;
  perm.colours = colours.count;
  perm.row_at = where.array<int>(graph.rows);
  perm.position_of = where.array<int>(graph.rows);
  perm.starts.resize((blocks.count * colours.count) + 1);
  const SortKey key{PartitionView(blocks), PartitionView(colours), PartitionView(groups),
                    colours.count, groups.count};
  const unsigned row_bits = std::bit_width<std::uint64_t>(std::max<Index>(graph.rows, 1) - 1);
  const Index keys = blocks.count * colours.count * groups.count;
  if (where.on_host()) {
    sort_on_host(where, key, perm);
  } else if constexpr (has_device) {
    const bool is_short = row_bits + std::bit_width<std::uint64_t>(keys - 1) <= 32;
    (is_short ? sort_on_device<std::uint32_t> : sort_on_device<std::uint64_t>)(where, key, row_bits,
                                                                               perm);
  }
  cut_slices(where, graph, perm);
  return perm;
}

}  // namespace millrace::sparse::detail
