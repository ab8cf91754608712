// Makes the sparse solver's host arrays fail, by throwing from a Kokkos Tools callback.
#include "solvers/sparse/support/failing_arrays.hpp"

#include <Kokkos_Core.hpp>
#include <string_view>

namespace millrace::sparse::test {
namespace {

std::function<bool()>& array_fails() {
  static std::function<bool()> fails;
  return fails;
}

/// Kokkos tells a tool of an allocation after making it, so this frees the memory before it throws.
void refuse_array(Kokkos::Tools::SpaceHandle /*space*/, const char* label, const void* data,
                  std::uint64_t bytes) {
  if (std::string_view(label) != "millrace::sparse" || !array_fails()()) return;
  void* const taken = const_cast<void*>(data);  // NOLINT(cppcoreguidelines-pro-type-const-cast)
  Kokkos::HostSpace().deallocate(taken, bytes);
  throw std::bad_alloc();
}

}  // namespace

FailingArrays::FailingArrays(std::function<bool()> fails) {
  array_fails() = std::move(fails);
  Kokkos::Tools::Experimental::set_allocate_data_callback(refuse_array);
}

FailingArrays::~FailingArrays() {
  Kokkos::Tools::Experimental::set_allocate_data_callback(nullptr);
}

}  // namespace millrace::sparse::test
