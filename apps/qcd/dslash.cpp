// Launches the Dslash body, through windows with periodic halos or on whole device Views.
#include "qcd/dslash.hpp"

#include <millrace/millrace.hpp>

#include "qcd/body.hpp"

namespace millrace::qcd {
namespace {

using Sites = Kokkos::MDRangePolicy<Kokkos::IndexType<Index>,
                                    Kokkos::Rank<4, Kokkos::Iterate::Left, Kokkos::Iterate::Left>>;

/// A tile lies within one time slice, so a chunk may be any number of slices. A block has only 128
/// threads, so that each thread can have all the registers that it needs.
Sites sites_of(const Operands& operands) {
  const auto [nx, ny, nz, nt] = lattice_of(operands.links).extents;
  return {{0, 0, 0, 0}, {nx, ny, nz, nt}, {8, 4, 4, 1}};
}

/// A site reads the spinors on both sides, but only the links of itself and of the sites behind.
auto windowed(const Operands& operands) {
  return dslash_body(window(to(operands.links), {.halo = wrap(1, 0)}),
                     window(to(operands.source), {.halo = wrap(1)}), window(from(operands.result)));
}

template <class Memory, class T>
Field<T, Memory> device_field(const Field<T>& host, Staging staging) {
  const auto properties = Kokkos::view_alloc(Memory{}, Kokkos::WithoutInitializing);
  if (staging == Staging::always) return Kokkos::create_mirror(properties, host);
  return Kokkos::create_mirror_view(properties, host);
}

}  // namespace

void stream_dslash(const Executor& exec, const Operands& operands) {
  parallel_for_chunked(exec, "dslash", sites_of(operands), windowed(operands));
  exec.fence();
}

Plan plan_dslash(const Executor& exec, const Operands& operands) {
  return plan_for(exec, "dslash", sites_of(operands), windowed(operands));
}

PlainDslash::PlainDslash(const Operands& host, Staging staging)
    : host_(host),
      links_(device_field<Memory>(host.links, staging)),
      source_(device_field<Memory>(host.source, staging)),
      result_(device_field<Memory>(host.result, staging)) {}

void PlainDslash::apply() const {
  upload();
  compute();
  Kokkos::deep_copy(host_.result, result_);
}

void PlainDslash::upload() const {
  Kokkos::deep_copy(links_, host_.links);
  Kokkos::deep_copy(source_, host_.source);
}

void PlainDslash::compute() const {
  Kokkos::parallel_for("plain dslash", sites_of(host_), dslash_body(links_, source_, result_));
}

Statistics PlainDslash::statistics() const {
  if (result_.data() == host_.result.data()) return {};
  const std::size_t in = (links_.size() * sizeof(Links)) + (source_.size() * sizeof(Spinor));
  const std::size_t out = result_.size() * sizeof(Spinor);
  return {.bytes_to_device = in, .bytes_from_device = out, .peak_bytes = in + out};
}

}  // namespace millrace::qcd
