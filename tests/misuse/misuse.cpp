// Each MISUSE_ macro turns on one line that must not compile. Without any, the file compiles.

#include <millrace/millrace.hpp>
#include <string>
#include <vector>

namespace mr = millrace;

struct Named {
  std::string name;
};
struct Row {
  int length;
  double* data;
};
struct Outer {
  int number;
  Row row;
};
template <>
struct millrace::mapper<Row> {
  static auto describe(Row& row) { return std::tuple{mr::tofrom(row.data, row.length)}; }
};
struct Tail {
  static auto describe(Row& row) { return std::tuple{mr::tofrom(row.data + 1, row.length - 1)}; }
};

// NOLINTNEXTLINE(misc-use-internal-linkage): unused, it would not be compiled.
double misuse(std::vector<double>& values, [[maybe_unused]] const std::vector<double>& constants) {
  const auto in = mr::window(mr::to(values));
  const auto out = mr::window(mr::from(values));
  out(0) = in(1);
#if defined(MISUSE_read_from)
  return out(0) + 1;
#elif defined(MISUSE_update_from)
  out(0) += 1;
#elif defined(MISUSE_atomic_on_from)
  Kokkos::atomic_add(&out(0), 1.0);
#elif defined(MISUSE_write_to)
  in(0) = 1;
#elif defined(MISUSE_from_const)
  std::ignore = mr::window(mr::from(constants));
#elif defined(MISUSE_temporary)
  std::ignore = mr::window(mr::to(std::vector<double>(3)));
#elif defined(MISUSE_owning_elements)
  std::vector<std::string> names;
  std::ignore = mr::window(names);
#elif defined(MISUSE_atomic_view)
  std::ignore = mr::window(Kokkos::View<int*, Kokkos::MemoryTraits<Kokkos::Atomic> >());
#elif defined(MISUSE_no_mapper)
  Kokkos::View<Named*, Kokkos::HostSpace> owners;
  const mr::DataRegion region(mr::Executor(), mr::to(owners));
#elif defined(MISUSE_hidden_mapper)
  Outer outer{};
  mr::enter_data(mr::Executor(), mr::to(outer));
#elif defined(MISUSE_no_length)
  mr::enter_data(mr::Executor(), mr::to(values.data()));
#elif defined(MISUSE_computed_pointer)
  Row row{};
  mr::enter_data(mr::Executor(), mr::to(row).with(Tail{}));
#elif defined(MISUSE_update_both_ways)
  mr::update(mr::Executor(), mr::tofrom(values));
#endif
  return in(0);
}
