// Reads the variables that clauses have named, and detects which were swapped or resized.
#include "mapping/variable_tracking.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <iterator>
#include <optional>
#include <utility>

namespace millrace::detail {
namespace {

/// Copies from an address at which there may be no object, or no memory. False if that fails.
bool read_anywhere(Index address, void* into, std::size_t bytes) {
  const iovec local{into, bytes};
  const iovec remote{pointer_to(address), bytes};
  const auto read = process_vm_readv(getpid(), &local, 1, &remote, 1, 0);
  if (read >= 0 || errno == EFAULT) return std::cmp_equal(read, bytes);

  // A sandbox may forbid that call, so use a pipe. Sanitizers would report the library's `write`.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return false;
  const bool done =
      std::cmp_equal(syscall(SYS_write, ends[1], pointer_to(address), bytes), bytes) &&
      std::cmp_equal(::read(ends[0], into, bytes), bytes);
  for (const int end : ends) ::close(end);
  return done;
}

/// Returns the variable's current pointer, or its recorded one if the variable cannot be read.
Index pointer_in(const ClauseVariable& variable) {
  Index value = 0;
  return read_anywhere(variable.address, &value, sizeof(value)) ? value : variable.value;
}

const MapItem& array_of(const MappingRef& ref, const ClauseVariable& variable) {
  return ref.record->items[ref.roots[variable.root].top];
}

bool is_wanted_back(const MappingRef& ref, const ClauseVariable& variable) {
  return array_of(ref, variable).flags.from;
}

template <class Visit>
void for_each_ref(PresentTable::State& state, const Visit& visit) {
  for (const MappingRef* const ref : state.scoped) visit(*ref);
  for (const auto& entry : state.unscoped) visit(entry.second.ref);
}

/// Returns the arrays at `value` that `variable` has received from other variables or from members.
/// The previous owner must no longer point to the array, unless the array is scratch.
std::vector<VariableMoves::Array> taken_over(const ClauseVariable& variable, Index value,
                                             PresentTable::State& state) {
  std::vector<VariableMoves::Array> found;
  for_each_ref(state, [&](const MappingRef& ref) {
    const auto& items = ref.record->items;
    for (std::size_t r = 0; r < ref.roots.size(); ++r) {
      const Root& root = ref.roots[r];
      if (root.top == no_item || items[root.top].block == nullptr) continue;
      const auto other = std::ranges::find(ref.variables, r, &ClauseVariable::root);
      const bool has_variable = other != ref.variables.end();
      const Index had =
          has_variable ? other->value : items[root.top].host.begin - root.field.offset;
      if (had != value || (has_variable && other->address == variable.address)) continue;
      if (items[root.top].block->scratch || (has_variable && pointer_in(*other) != value)) {
        found.push_back({&ref, root.top, &root});
      }
    }
    ref.for_each_field([&](const PointerField& field) {
      if (field.target == no_item) return;
      const MapItem& target = items[field.target];
      if (target.block == nullptr || !target.has_data || target.owned ||
          target.host.begin - field.offset != value) {
        return;
      }
      std::vector<std::byte> bytes(field.bytes);
      if (read_anywhere(address_of(field.slot), bytes.data(), bytes.size()) &&
          fingerprint_of(bytes.data(), bytes.size()) != field.fingerprint) {
        found.push_back({&ref, field.target, nullptr});
      }
    });
  });
  return found;
}

bool has_block(Index address, PresentTable::State& state) {
  return address > 0 && address < huge &&
         state.blocks.find(Interval{address, address + 1}).block != nullptr;
}

/// Returns the label in the header that Kokkos puts before an allocation, if there is one.
std::optional<std::string> label_before(Index data) {
  struct Header {
    const void* record;
    std::array<char, 120> label;
  } header{};
  constexpr Index alignment = 64;
  if (data <= 0 || data % alignment != 0 ||
      !read_anywhere(data - Index{sizeof(header)}, &header, sizeof(header)) ||
      header.record == nullptr) {
    return std::nullopt;
  }
  return std::string(header.label.begin(), std::ranges::find(header.label, '\0'));
}

/// Finds the pointer to the array of root `r` among the `bytes` of a variable.
void add_variable(std::span<const std::byte> bytes, const MappingRef& ref, std::size_t r,
                  std::vector<ClauseVariable>& variables) {
  const Root& root = ref.roots[r];
  if (root.top == no_item || ref.record->items[root.top].block == nullptr) return;
  const Index value = ref.record->items[root.top].host.begin - root.field.offset;
  for (std::size_t at = 0; at + sizeof(value) <= bytes.size(); at += sizeof(value)) {
    // A window's pointer points to index zero, which need not be where its array starts.
    if (word_at(&bytes[at]) != value && bytes.size() > sizeof(value)) continue;
    variables.push_back({address_of(&bytes[at]), word_at(&bytes[at]), r});
    return;
  }
}

}  // namespace

std::vector<ClauseVariable> find_variables(std::span<const Clause> clauses, const MappingRef& ref) {
  std::vector<ClauseVariable> variables;
  for (std::size_t r = 0; r < ref.roots.size(); ++r) {
    add_variable(clauses[ref.roots[r].clause].variable, ref, r, variables);
  }
  return variables;
}

void adopt_variable(const ClauseDescriptor& owner, const MapItem& top, PresentTable::State& state) {
  if (!top.owned || owner.slot == nullptr || top.block == nullptr) return;
  for (const MappingRef* const ref : state.scoped) {
    for (std::size_t r = 0; r < ref->roots.size(); ++r) {
      const Root& root = ref->roots[r];
      if (root.top == no_item || root.field.slot != nullptr || root.field.is_handle()) continue;
      const MapItem& named = ref->record->items[root.top];
      if (named.block == top.block && named.host.begin - root.field.offset == top.host.begin &&
          std::ranges::count(ref->variables, r, &ClauseVariable::root) == 0) {
        add_variable({owner.slot, owner.slot + owner.slot_bytes}, *ref, r, ref->variables);
      }
    }
  }
}

bool was_reallocated(Index before, Index now) {
  if (before == now) return false;
  const std::optional<std::string> label = label_before(before);
  return label && label == label_before(now);
}

std::string resize_error(FlattenedClauses& record, const MapItem& item) {
  return record.labels.quoted(item.label) +
         " was resized or allocated anew while it was mapped, so what the device wrote has nowhere "
         "to go; leave before changing a View";
}

VariableMoves find_variable_moves(const MappingRef& leaving, PresentTable::State& state) {
  VariableMoves moves;
  for (const ClauseVariable& variable : leaving.variables) {
    for (const MappingRef* const ref : state.scoped) {
      for (const ClauseVariable& other : ref->variables) {
        if (ref != &leaving && other.address == variable.address && other.successor == 0)
          other.successor = variable.value;
      }
    }
    const Index value = pointer_in(variable);
    if (value == variable.value) continue;
    const Root& root = leaving.roots[variable.root];
    const MapItem& top = array_of(leaving, variable);
    if (is_wanted_back(leaving, variable)) {
      std::ranges::copy(taken_over(variable, value, state), std::back_inserter(moves.wanted));
    }
    // The variable's own array may have moved to a variable of a region that stays open.
    for (const MappingRef* const ref : state.scoped) {
      const auto has_it = [&](const ClauseVariable& other) {
        return is_wanted_back(*ref, other) && other.value != variable.value &&
               pointer_in(other) == variable.value;
      };
      if (ref != &leaving && std::ranges::any_of(ref->variables, has_it)) {
        moves.wanted.push_back({&leaving, root.top, &root});
      }
    }
    const bool is_view = root.field.is_handle() && top.shape != 0;
    if (!is_view || !(is_wanted_back(leaving, variable) || top.block->has_writeback()) ||
        has_block(value, state) || !label_before(value)) {
      continue;
    }
    // After a swap, the variable had the array of the one that now has its own.
    const auto partner = std::ranges::find_if(leaving.variables, [&](const ClauseVariable& other) {
      return other.value != variable.value && pointer_in(other) == variable.value;
    });
    const bool may_be_resized = value != variable.successor;
    if (may_be_resized && partner != leaving.variables.end() &&
        was_reallocated(partner->value, value)) {
      moves.replaced.push_back({leaving.roots[partner->root].top, true});
    }
    moves.replaced.push_back({root.top, may_be_resized && was_reallocated(variable.value, value)});
  }
  return moves;
}

}  // namespace millrace::detail
