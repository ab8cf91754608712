// All that differs between the solver's two builds. With HYDRO_PLAIN, the names in `mr::` are
// those of Kokkos again. Each build has its own namespace, HYDRO_BUILD.
#pragma once

#include <Kokkos_Core.hpp>
#include <millrace/runtime/report.hpp>

#ifdef HYDRO_PLAIN

#include <utility>

#define HYDRO_BUILD plain

namespace millrace::hydro::plain::mr {

using Kokkos::create_mirror_view;
using Kokkos::deep_copy;
using Kokkos::View;

template <class... Arguments>
void parallel_for_chunked(const Arguments&... arguments) {
  Kokkos::parallel_for(arguments...);
}

template <class... Arguments>
void parallel_reduce_chunked(Arguments&&... arguments) {
  Kokkos::parallel_reduce(std::forward<Arguments>(arguments)...);
}

template <class V>
void discard(const V& /*view*/) {}

inline Report report() { return {}; }

}  // namespace millrace::hydro::plain::mr

#else

#include <millrace/loops/parallel_for.hpp>
#include <millrace/loops/parallel_reduce.hpp>
#include <millrace/views/mirror.hpp>

#define HYDRO_BUILD chunked

namespace millrace::hydro::chunked {
namespace mr = ::millrace;
}  // namespace millrace::hydro::chunked

#endif
