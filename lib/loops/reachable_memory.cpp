// Searches the objects that a functor points at, and those that they point at, for addresses.
#include "loops/reachable_memory.hpp"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string_view>

#include "core/arithmetic.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace millrace::detail {
namespace {

constexpr Index address_bytes = sizeof(void*);

/// The limits of the search. Three pointers lead from a reference through a `unique_ptr` to the
/// elements of a vector of Views.
constexpr int max_pointers_in_a_row = 3;
constexpr Index max_object_bytes = 4096;
constexpr std::size_t max_objects = 256;

}  // namespace

ReachableMemory::ReachableMemory(const Addresses& captured, const CanRead& can_read) {
  Addresses pointers = captured;
  for (int depth = 0; depth < max_pointers_in_a_row; ++depth) {
    const Index known = std::ssize(found_);
    follow(pointers, can_read);
    pointers.assign(found_.begin() + known, found_.end());
  }
  is_cut_short_ = is_cut_short_ || !pointers.empty() || searched_.size() == max_objects;
}

bool ReachableMemory::may_include(const Storage& storage) const {
  return forbidden_ || points_into(found_, storage);
}

std::vector<Interval> ReachableMemory::ranges() const {
  std::vector<Interval> all = objects_;
  for (const std::byte* word : found_) all.push_back({address_of(word), address_of(word) + 1});
  return all;
}

bool ReachableMemory::may_contain(const StridedArray& array) const {
  return std::ranges::any_of(
      objects_, [&](const Interval& object) { return object.overlaps(array.addresses()); });
}

bool ReachableMemory::has_followed(const std::byte* pointer) const {
  const Index address = floor_div(address_of(pointer), address_bytes) * address_bytes;
  return std::ranges::count(objects_, address, &Interval::begin) > 0;
}

void ReachableMemory::follow(const Addresses& pointers, const CanRead& can_read) {
  for (std::size_t p = 0; p < pointers.size() && searched_.size() < max_objects; ++p) {
    // Kokkos keeps a flag in the lowest bit of a View's pointer to its record.
    const Index address = floor_div(address_of(pointers[p]), address_bytes) * address_bytes;
    const auto has_it = [&](const Interval& object) { return object.contains(address); };
    if (std::ranges::any_of(searched_, has_it)) continue;
    if (is_allocation_record(address)) {
      ++p;  // The next pointer of a View leads to its elements.
    } else if (can_read(pointers[p])) {
      search_object(address);
    }
  }
}

void ReachableMemory::search_object(Index address) {
  // A Kokkos allocation begins with a header, whose first word points at its record.
  constexpr Index kokkos_header_bytes = 128;
  const Index header =
      is_allocation_record(read_word(address - kokkos_header_bytes)) ? kokkos_header_bytes : 0;
  const Index block = std::max<Index>(heap_block_bytes(address - header) - header, 0);
  // NOLINTNEXTLINE(misc-const-correctness): it changes under AddressSanitizer.
  Index bytes = block > 0 ? std::min(block, max_object_bytes) : max_object_bytes;
#ifdef __SANITIZE_ADDRESS__
  // The sanitizer has its own heap, and knows where each object ends.
  if (const void* end = __asan_region_is_poisoned(pointer_to(address), bytes)) {
    bytes = address_of(end) - address;
  }
#endif
  std::vector<Index> words(bytes / address_bytes);
  words.resize(read(address, words));
  if (words.empty()) return;
  if (bytes == max_object_bytes) is_cut_short_ = true;
  // A vector's pointer to its end must not lead into the next block. Other objects may begin
  // anywhere, and reach beyond the words that were read here.
  searched_.push_back({address, address + block + 1});
  objects_.push_back({address, address + (std::ssize(words) * address_bytes)});
  for (const Index word : words) {
    if (may_be_address(word)) found_.push_back(pointer_to(word));
  }
}

/// Each View that owns memory points at such a record. The Itanium C++ ABI says where the name of a
/// polymorphic object's type is.
bool ReachableMemory::is_allocation_record(Index address) {
  constexpr std::string_view prefix = "N6Kokkos4Impl22SharedAllocationRecord";
  const Index virtual_table = read_word(address);
  if (!may_be_address(virtual_table)) return false;
  const Index type = read_word(virtual_table - address_bytes);
  if (!may_be_address(type)) return false;
  std::array<Index, 6> name{};
  read(read_word(type + address_bytes), name);
  // g++ puts a star before the name of a type that is local to its file.
  return std::string_view(reinterpret_cast<const char*>(name.data()), sizeof(name)).find(prefix) <=
         1;
}

/// The usable size of the block of glibc's heap that begins at `address`, or 0 if none seems to.
/// The word before a block has its size, which is a multiple of 16, and flags in the lowest bits.
Index ReachableMemory::heap_block_bytes(Index address) {
  constexpr Index previous_in_use = 1;
  constexpr Index other_arena = 4;
  const auto size_in = [](Index header) {
    const Index size = header & ~(previous_in_use | other_arena);
    return size >= 32 && size < Index{1} << 31U && size % 16 == 0 ? size : 0;
  };
  const Index size = address % 16 == 0 ? size_in(read_word(address - address_bytes)) : 0;
  if (size == 0) return 0;
  const Index next = read_word(address - address_bytes + size);
  return size_in(next) > 0 && (next & previous_in_use) != 0 ? size - address_bytes : 0;
}

std::size_t ReachableMemory::read(Index address, std::span<Index> words) {
  // The system reports a bad address where a load would fault. The call is made directly, because
  // sanitizers would check the memory in their wrapper of it.
  const iovec to{words.data(), words.size_bytes()};
  const iovec from{pointer_to(address), words.size_bytes()};
  const Index bytes = syscall(SYS_process_vm_readv, getpid(), &to, 1UL, &from, 1UL, 0UL);
  if (bytes < 0 && (errno == EPERM || errno == ENOSYS)) forbidden_ = true;
  return std::max<Index>(bytes, 0) / address_bytes;
}

Index ReachableMemory::read_word(Index address) {
  Index word = 0;
  return may_be_address(address) && read(address, {&word, 1}) == 1 ? word : 0;
}

}  // namespace millrace::detail
