// For .ci/check-hints: an optimised build must record every bad index, although the function that
// does so is declared pure, and must leave no such call in a loop that runs in place.
#include <array>
#include <cstdio>
#include <millrace/loops/subview.hpp>

namespace millrace::test::hints {

using detail::Binding;
using detail::BoundsFault;

struct Rows {
  Window<const double, 2> in;
  Window<WriteOnly<double>, 2> out;
  Window<double, 2> sums;
  /// How far each kind of access lies beyond the iteration's own row.
  std::array<int, 4> beyond;
  int columns;

  void operator()(int i) const {
    for (int j = 0; j < columns; ++j) {
      out(i + beyond[0], j) = in(i + beyond[1], j);
      sums(i + beyond[2], j) += subview(in, i + beyond[3], Kokkos::ALL)(j);
    }
  }
};

struct Nest {
  Window<const double, 3> in;
  Window<double, 2> sums;
  int side;

  void operator()(int i) const {
    for (int j = 0; j < side; ++j) {
      double sum = 0;
      for (int k = 0; k < side; ++k) sum += in(i, k, j);
      sums(i, j) += sum;
    }
  }
};

extern "C" void in_place(const detail::InPlace<Nest, detail::Indexing::direct>& body, int rows) {
  for (int i = 0; i < rows; ++i) body(i);
}

/// Points all windows at one array, with one record of faults.
class Probe final : public detail::WindowVisitor {
 public:
  static constexpr int side = 8;

  const Binding* visit(const detail::WindowUse& /*use*/) override { return &binding_; }

  /// The row of the first bad index, or -1 if none was recorded.
  Index first_bad_row(const std::array<int, 4>& beyond) {
    binding_.box[0] = binding_.box[1] = {0, side};
    const Rows body = copy(Rows{{}, {}, {}, beyond, side});
    const_cast<Index&>(body.in.accessor().extents[1]) = side;  // NOLINT(*-const-cast)
    for (int i = 0; i < side; ++i) body(i);
    return fault_[0].raised != 0 ? fault_[0].index[0] : -1;
  }

 private:
  std::array<double, std::size_t{side} * side> values_ = {};
  /// The second element is the dummy that an access out of bounds gets.
  std::array<BoundsFault, 2> fault_ = {};
  Binding binding_{.box = {},
                   .data = reinterpret_cast<std::byte*>(values_.data()),
                   .strides = {side * sizeof(double), sizeof(double)},
                   .fault = fault_.data()};
};

}  // namespace millrace::test::hints

int main() {
  using millrace::test::hints::Probe;
  int wrong = Probe().first_bad_row({}) != -1 ? 1 : 0;
  for (std::size_t kind = 0; kind < 4; ++kind) {
    std::array<int, 4> beyond = {};
    beyond[kind] = 3;
    wrong += Probe().first_bad_row(beyond) != Probe::side ? 1 : 0;
  }
  if (wrong != 0) std::puts("a bad index was not recorded, or a good one was");
  return wrong;
}
