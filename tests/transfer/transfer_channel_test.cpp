// Tests that a transfer channel copies exactly the requested elements of random strided arrays.
#include "transfer/transfer_channel.hpp"
#include "runtime/runtime.hpp"

#include <cstring>

#include "support/loops.hpp"
#include "support/random_array.hpp"

namespace millrace::test {
namespace {

using detail::Copy;
using detail::Indices;
using detail::MemoryKind;
using detail::StridedArray;
using detail::TransferChannel;

constexpr Index room = 1 << 20;

/// Moves one copy through a channel, and waits for it.
void transfer(detail::Device& device, TransferChannel::CopyDirection direction, const Copy& copy,
              MemoryKind host) {
  const auto queues = device.lease_queues();
  detail::Timeline timeline(false);
  Statistics statistics;
  TransferChannel channel(direction, device.staging(), *queues, timeline, statistics);
  channel.prepare_for_pageable();
  channel.submit(copy, host, {});
  while (!channel.done(channel.ticket())) {
    if (!channel.poll()) std::this_thread::yield();
  }
  BOOST_REQUIRE_EQUAL(statistics.bytes_to_device + statistics.bytes_from_device, copy.bytes());
}

StridedArray row_of(std::byte* data, Index bytes) {
  StridedArray row{.data = data, .rank = 1, .strides = {1}};
  row.extents[0] = bytes;
  return row;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(transfer_channels, OnFaultInjectingDevice)

BOOST_AUTO_TEST_CASE(exactly_the_elements_flagged_as_written_make_the_round_trip) {
  detail::Device& device = injector.device();
  const auto device_memory = device.allocate_buffers(2 * room);
  const auto host_memory = device.status_buffers().allocate(3 * room);
  std::byte* const source = host_memory.get();
  std::byte* const target = source + room;
  std::byte* const mask = target + room;
  std::byte* const device_mask = device_memory.get() + room;

  for (int seed = 0; seed < seeds(200); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    Random random(seed);
    const int rank = static_cast<int>(random.between(0, 4));
    const auto element = random.pick<Index>({1, 2, 3, 4, 8, 12, 16, 40});
    Indices extents;
    for (Index& extent : extents) extent = random.between(1, rank < 3 ? 45 : 5);
    if (rank == 3) extents[random.between(0, 2)] = 70;  // Rows that a copy engine takes.
    const StridedArray from = random_layout(random, source, element, rank, extents);
    StridedArray to = from;
    to.data = target;
    Indices capacity = from.extents;
    if (rank > 0) capacity[random.between(0, rank - 1)] += random.between(0, 1);
    const StridedArray slot =
        dense_like(from, capacity, device_memory.get()).section(from.bounds());

    const Index span = from.addresses().size();
    const Index mask_bytes = slot.addresses().size() / element;
    const auto unmarked = random.pick<Index>({0, 2, 100});
    std::generate_n(source, span, [&] { return static_cast<std::byte>(random.between(1, 255)); });
    std::generate_n(mask, mask_bytes, [&] {
      return static_cast<std::byte>(unmarked == 0 || !random.one_in(unmarked));
    });
    std::fill_n(target, span + 64, std::byte{0});
    std::vector<std::byte> expected(span + 64);
    for_each_point(from.bounds(), [&](const Indices& index) {
      if (mask[(address_of(slot, index) - slot.data) / element] == std::byte{0}) return;
      std::memcpy(&expected[address_of(from, index) - source], address_of(from, index), element);
    });

    const MemoryKind host = random.one_in(2) ? MemoryKind::pinned : MemoryKind::pageable;
    transfer(device, TransferChannel::CopyDirection::to_device,
             Copy::between(row_of(device_mask, mask_bytes), row_of(mask, mask_bytes)), host);
    transfer(device, TransferChannel::CopyDirection::to_device, Copy::between(slot, from), host);
    transfer(device, TransferChannel::CopyDirection::to_host,
             Copy::between(to, slot, unmarked != 0 ? device_mask : nullptr), host);
    BOOST_REQUIRE(std::equal(expected.begin(), expected.end(), target));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
