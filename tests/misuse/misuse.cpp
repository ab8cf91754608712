// Lines that must not compile, each after the message that it must get. A message is given once for
// each type, so those that share one use different types.
#include <millrace/millrace.hpp>
#include <millrace/solvers.hpp>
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

struct Nothing {
  KOKKOS_FUNCTION void operator()(int /*i*/) const {}
};
struct Generic {
  template <class T>
  KOKKOS_FUNCTION void operator()(int /*i*/, T& /*value*/, bool /*final*/) const {}
};
struct Prefix {
  KOKKOS_FUNCTION void operator()(int /*i*/, int& /*value*/, bool /*final*/) const {}
};
struct Count {
  KOKKOS_FUNCTION void operator()(int /*i*/, int& /*value*/) const {}
};
template <class T, mr::Shape Form>
struct Shifted {
  KOKKOS_FUNCTION T operator()(const mr::Point<T, 2, 1, Form>& p) const { return p(0, 1); }
};

#ifdef MISUSE
// clang-format off
template <class T>
using Out = mr::Window<mr::WriteOnly<T>, 1>;
using Teams = Kokkos::TeamPolicy<>;
using Area = Kokkos::MDRangePolicy<Kokkos::Rank<2>>;

// error: declare the window with `tofrom`
double read_from(Out<double> w) { return w(0) + 1.0; }
// error: declare the window with `tofrom`
void update_from(Out<float> w) { w(0) += 1; }
// error: declare the window with `tofrom`
void atomic_on_from(Out<int> w) { Kokkos::atomic_add(&w(0), 1); }
// error: (read-only|modifiable|cannot assign)
void write_to(mr::Window<const int, 1> w) { w(0) = 1; }
// error: const data cannot be written
void from_const(const std::vector<double>& v) { (void)mr::window(mr::from(v)); }
// error: a temporary container
void temporary() { (void)mr::window(mr::to(std::vector<double>(3))); }
// error: must not own anything
void owning_elements(std::vector<std::string>& v) { (void)mr::window(v); }
// error: Atomic trait
void atomic_view(Kokkos::View<int*, Kokkos::MemoryTraits<Kokkos::Atomic>> v) { (void)mr::window(v); }
// error: not trivially copyable, so say what it owns
void no_mapper(Kokkos::View<Named*, Kokkos::HostSpace> v) { mr::DataRegion(mr::Executor(), mr::to(v)); }
// error: a member or a base of this type has a mapper
void hidden_mapper(Outer& outer) { mr::enter_data(mr::Executor(), mr::to(outer)); }
// error: needs a length
void no_length(double* data) { mr::enter_data(mr::Executor(), mr::to(data)); }
// error: list the member itself
void computed_pointer(Row& row) { mr::enter_data(mr::Executor(), mr::to(row).with(Tail{})); }
// error: an update goes one way
void update_both_ways(std::vector<int>& v) { mr::update(mr::Executor(), mr::tofrom(v)); }
// error: to take a subview
void slice_of_from(Out<long> w) { (void)mr::subview(w, Kokkos::ALL); }
// error: call `overwrite`
void view_of_from(const mr::Chunk<>& chunk, Out<short> w) { (void)chunk.view(w); }
// error: cannot hold structs with a mapper
void scratch_structs(std::vector<Row>& rows) { (void)mr::window(mr::alloc(rows)); }
// error: needs elements that own nothing
void owned_structs() { mr::Window<Row, 1>("rows", 3); }
// error: results need a reduction
void result_of_for(int& sum) { mr::parallel_for_chunked(3, Nothing{}, sum); }
// error: in this order
void label_first() { mr::parallel_for_chunked("label", mr::Executor(), 3, Nothing{}); }
// error: in this order
void result_first(int& sum) { mr::parallel_reduce_chunked(3, sum, Count{}); }
// error: in this order
void no_range() { mr::parallel_scan_chunked("label", Prefix{}); }
// error: in this order
void space_first() { mr::call_chunked(Kokkos::DefaultExecutionSpace{}, 3, Nothing{}); }
// error: a chain begins with
void headless() { mr::sync_wait(mr::Executor(), mr::for_each(3, Nothing{})); }
// error: parameters do not suit this loop
void one_index_of_two(Area area) { mr::parallel_for_chunked(area, Nothing{}); }
// error: parameters do not suit this loop
void no_value(int& sum) { mr::parallel_reduce_chunked(3, Nothing{}, sum); }
// error: parameters do not suit this loop
void no_bool(int& sum) { mr::parallel_scan_chunked(3, Count{}, sum); }
// error: for a window, pass its element
void window_result(mr::Window<int, 0> sum) { (void)mr::reduce(Count{}, sum); }
// error: a window cannot be part of mapped data
void mapped_windows(std::vector<Out<char>>& all) { mr::enter_data(mr::Executor(), mr::to(all)); }
// error: a variable that is not const, an array
void const_result(const int& sum) { mr::parallel_reduce_chunked(3, Count{}, sum); }
// error: a scan runs over a count or a RangePolicy
void scan_of_area(Area area) { mr::parallel_scan_chunked(area, Prefix{}); }
// error: a scan has at most one total
void two_totals(int& a, int& b) { mr::parallel_scan_chunked(3, Prefix{}, a, b); }
// error: give the functor a `value_type`
void unclear_value() { mr::parallel_scan_chunked(3, Generic{}); }
// error: a callback runs over a count
void call_on_teams(Teams teams) { mr::call_chunked(teams, [](const mr::Chunk<>&) {}); }
// error: its chunks are no policies
void chunks_of_teams(Teams teams) { (void)mr::chunks(teams, 2); }
// error: Point must have the field's value type and rank
void point_of_floats(Kokkos::View<double**> u) { mr::advance(mr::Executor(), u, Shifted<float, mr::Shape::star>{}, 1); }
// error: natural order needs a star shape
void box_in_order(Kokkos::View<double**> u) { mr::advance(mr::Executor(), u, mr::natural_order(Shifted<double, mr::Shape::box>{}), 1); }
// error: an array in a problem must have the field's value type and rank
void source_of_floats(Kokkos::View<double**> u, Kokkos::View<float**> f) { mr::advance(mr::Executor(), u, mr::jacobi(mr::poisson(f)), 1); }
// error: (deleted|cannot be referenced)
mr::Token copied_token(const mr::Token& token) { return token; }
// error: takes one index for each dimension
double two_indices(mr::View<double*> v) { return v(0, 0); }
// error: after its label, a View takes an integer for each dynamic extent
void one_extent() { mr::View<double**>("v", 3); }
// error: after its label, a View takes an integer for each dynamic extent
void no_strides() { mr::View<double*, Kokkos::LayoutStride>("v", 3); }
// error: a new View cannot have const elements
void new_constants() { mr::View<const double*>("v", 3); }
// error: an Unmanaged View allocates nothing
void new_unmanaged() { mr::View<double*, Kokkos::MemoryTraits<Kokkos::Unmanaged>>("v", 3); }
// error: this needs a Kokkos View
Kokkos::View<double*> to_plain(mr::View<double*> v) { return v; }
// error: subview takes an index, a pair or Kokkos::ALL for each dimension
void one_slice(mr::View<double**> v) { (void)mr::subview(v, 0); }
// error: deep_copy needs two Views of the same rank
void copy_of_other_rank(mr::View<double**> a, Kokkos::View<double*> b) { mr::deep_copy(a, b); }
// error: deep_copy cannot write to a View of const elements
void copy_to_constants(mr::View<const double*> v) { mr::deep_copy(v, 1.0); }
// error: deep_copy to a variable needs a View of rank 0
void copy_to_number(double& x, mr::View<double*> v) { mr::deep_copy(x, v); }
// error: discard changes a View
void discarded_constants(mr::View<const double*> v) { mr::discard(v); }
// error: resize and realloc give the View a new array
void resized_constant(const mr::View<double*>& v) { mr::resize(v, 3); }
// error: resize and realloc take an integer for each dynamic extent
void one_new_extent(mr::View<double**>& v) { mr::realloc(v, 3); }
// clang-format on
#endif
