// Holds the reordered matrix and vectors, and picks the kernel for each sweep and each measure.
#include "solvers/sparse/iteration.hpp"

#include <millrace/solvers/detail/magnitudes.hpp>

#include "solvers/sparse/argument_checks.hpp"
#include "solvers/sparse/setup/omega.hpp"
#include "solvers/sparse/sweeps/tile_sweeps.hpp"
#include "solvers/sparse/sweeps/vector_kernels.hpp"

namespace millrace::sparse::detail {
namespace {

template <class T>
class TypedIteration final : public Iteration {
  using Exact = ExactKernels<T>;
  using Vectors = VectorKernels<T>;

 public:
  TypedIteration(const Executor& exec, const HostOrDevice& where, const ErasedCrs& matrix,
                 const SetupOptions& options)
      : where_(where),
        relaxation_(options.relaxation),
        properties_(analyse_matrix(where, crs(matrix))),
        plan_(plan_sweeps(where, matrix.graph, properties_, options)),
        entries_(matrix.graph.entries) {
    copy_values(matrix);
    b_ = vector();
    x_ = vector();
    squares_ = where_.array<double>(2 * Index{perm().slices()});
    if (is_jacobi()) spare_ = vector();
    if (plan_.scheme != BlockingScheme::streamed) return;
    streamed_.emplace(exec, perm(), system(true), iterates(), squares(), sequence(true).sweep,
                      options.set_up.sweeps_per_pass);
  }

  [[nodiscard]] bool matches(const ErasedCrs& matrix) const override {
    return is_filled_from(where_, perm(), crs(matrix), properties_.scattered, values_);
  }

  [[nodiscard]] bool update(const ErasedCrs& matrix) override {
    const MatrixProperties found = analyse_matrix(where_, crs(matrix));
    if (matrix.graph.entries != entries_ || found.fingerprint != properties_.fingerprint)
      return false;
    properties_ = found;
    copy_values(matrix);
    return true;
  }

  [[nodiscard]] RowSums row_sums() const override { return properties_.row_sums; }

  void load(const StridedArray& b, const StridedArray* x) override {
    Vectors::load(where_, perm(), b, x, b_.get(), x_.get());
    x_is_zero_ = x == nullptr;
    wants_squares_ = has_squares_ = false;
  }

  void store(const StridedArray& y, double alpha, double beta) const override {
    Vectors::store(where_, perm(), x_.get(), y, static_cast<T>(alpha), static_cast<T>(beta));
    where_.fence();
  }

  void begin(const SolveOptions& options) override {
    const Magnitudes sizes =
        Vectors::sizes(where_, rows(), values_.diagonal.get(), b_.get(), x_.get());
    check_finite(sizes.b.value, sizes.x.value);
    x_unit_ = as_unit<T>(std::max(sizes.b_over_diagonal.value, sizes.x.value));
    // The initial residual may be far larger than b, and the squares of both must be in range.
    const double share = sizes.b.value > 0 ? 1e-120 : 1;
    b_unit_ = as_unit<T>(std::max(sizes.b.value, share * sizes.diagonal_times_x.value));
    scaled_unit_ = as_unit<T>(std::max(sizes.b_over_diagonal.value, share * sizes.x.value));
    x_is_zero_ = sizes.x.value == 0;
    measure_ = options.measure;
    wants_squares_ = !measures_change();
    // With a constant diagonal, the scaled relative residual equals the plain one.
    scales_ = measure_ == Measure::relative_residual && sizes.diagonal_varies.value > 0;
    reference_ =
        Vectors::norms(where_, rows(), b_.get(), values_.diagonal.get(), b_unit_, scaled_unit_);
    if (!scales_) reference_.scaled = 0;
    if (!saved_) saved_ = vector();
    if (measures_change() && !spare_) spare_ = vector();
  }

  [[nodiscard]] Traits traits(Schedule schedule) const override {
    const Index pass = sweeps_per_pass(is_exact(schedule));
    return {.measure_sweeps = measures_change(),
            .sweeps_per_pass = pass,
            .check_cost = (1 + static_cast<double>(pass)) / 2,
            .transient = std::llround(4 / (2 - omega_)),
            .may_stall = !measures_change(),
            .keeps_best = true};
  }

  void advance(Index sweeps, Schedule schedule) override {
    const bool exact = is_exact(schedule);
    if (streamed_) {
      has_squares_ = streamed_->advance(system(true), iterates(), sweeps, exact,
                                        wants_squares_ ? squares() : ResidualPartials{});
      return after_exact_sweeps(sweeps);
    }
    if (!exact) return sweep_async(sweeps);
    for (Index left = sweeps; left > 0;) left -= sweep_exact(left);
  }

  void wait() override { where_.fence(); }

  double measure() override {
    if (measures_change()) {
      if (!is_jacobi()) Vectors::copy(where_, rows(), x_.get(), spare_.get());
      advance(1, Schedule::plain);
      return measure_ == Measure::largest_change
                 ? Vectors::largest_change(where_, rows(), spare_.get(), x_.get())
                 : Vectors::summed_change(where_, rows(), spare_.get(), x_.get());
    }
    if (!x_is_zero_ && !has_squares_)
      Exact::square_residual(where_, system(true), {0, rows()}, x_.get(), squares());
    norms_ = x_is_zero_ ? reference_ : squares().norms(where_, perm().slices());
    if (measure_ == Measure::residual) return norms_.plain * b_unit_;
    if (reference_.plain == 0) reference_ = norms_;
    return relative_residual_of(norms_, reference_);
  }

  /// Information may need one sweep per row to cross the matrix, as in upwind transport.
  Index plateau() override {
    const Magnitudes sizes =
        Vectors::sizes(where_, rows(), values_.diagonal.get(), b_.get(), x_.get());
    // There is no plateau if the norm that determines the measure is at the level of rounding.
    const bool is_scaled = relative_residual_of({0, norms_.scaled}, reference_) >
                           relative_residual_of({norms_.plain, 0}, reference_);
    const double largest =
        is_scaled ? (sizes.b_over_diagonal.value / scaled_unit_) + (sizes.x.value / scaled_unit_)
                  : (sizes.b.value / b_unit_) + (sizes.diagonal_times_x.value / b_unit_);
    const double rounding = std::numeric_limits<T>::epsilon() * std::sqrt(rows()) * largest;
    const double norm = is_scaled ? norms_.scaled : norms_.plain;
    return norm <= 16 / (2 - omega_) * rounding ? 0 : 2 * Index{rows()};
  }

  void save() override { Vectors::copy(where_, rows(), x_.get(), saved_.get()); }
  void restore() override {
    Vectors::copy(where_, rows(), saved_.get(), x_.get());
    has_squares_ = false;
  }

  [[nodiscard]] Summary summary() const override {
    return {.omega = omega_,
            .order = plan_.order,
            .colours = perm().colours,
            .tiles = perm().blocks,
            .sweeps_per_pass = streamed_ ? streamed_->sweeps_per_pass(true) : plan_.sweeps_per_pass,
            .symmetric = properties_.symmetric,
            .streamed = streamed_.has_value()};
  }

  [[nodiscard]] std::vector<int> colours() const override {
    const std::vector<int>& starts = perm().starts;
    std::vector<int> result = where_.download(perm().position_of.get(), rows());
    for (int& at : result)
      at = segment_of(starts.data(), std::ssize(starts) - 1, at) % perm().colours;
    return result;
  }

 private:
  static Crs<T> crs(const ErasedCrs& matrix) { return matrix.as<T>(); }
  [[nodiscard]] const RowPermutation& perm() const { return plan_.permutation; }
  [[nodiscard]] int rows() const { return perm().rows; }
  [[nodiscard]] SharedBuffer<T> vector() const { return where_.array<T>(rows()); }
  [[nodiscard]] ResidualPartials squares() const {
    return {squares_.get(), b_unit_, scales_ ? squares_.get() + perm().slices() : nullptr,
            scaled_unit_};
  }
  [[nodiscard]] bool is_jacobi() const { return relaxation_.method == Method::jacobi; }
  [[nodiscard]] bool is_async() const {
    return plan_.scheme == BlockingScheme::async_blocks ||
           plan_.scheme == BlockingScheme::async_tiles;
  }
  [[nodiscard]] bool measures_change() const {
    return measure_ == Measure::largest_change || measure_ == Measure::summed_change;
  }
  [[nodiscard]] Index sweeps_per_pass(bool exact) const {
    if (streamed_) return streamed_->sweeps_per_pass(exact);
    return exact && is_async() ? 1 : plan_.sweeps_per_pass;
  }

  [[nodiscard]] TileOmegas async_omegas() const {
    const bool splits =
        plan_.scheme == BlockingScheme::async_tiles && !is_jacobi() && perm().blocks > 1;
    return splits ? tile_omegas(omega_, plan_.sweeps_per_pass) : TileOmegas{omega_, 1};
  }

  /// Exact Gauss-Seidel reads no stale values, so it uses no l1 scaling.
  [[nodiscard]] PermutedSystem<T> system(bool exact) const {
    return {perm().offsets.get(),
            {values_.columns.get(), values_.entries.get()},
            values_.diagonal.get(),
            exact && !is_jacobi() ? nullptr : values_.divisor.get(),
            b_.get(),
            static_cast<T>(exact ? omega_ : async_omegas().rows)};
  }
  [[nodiscard]] ColourSequence sequence(bool exact) const {
    return {perm().colours, is_jacobi() ? Sweep::forward : relaxation_.sweep,
            system(exact).is_idempotent()};
  }
  [[nodiscard]] Iterates<T> iterates() const {
    return {x_.get(), (is_jacobi() ? spare_ : x_).get(), x_is_zero_};
  }
  [[nodiscard]] BlockSweeps<T> blocks(bool exact, Index first_phase, Index phases) const {
    return {system(exact), perm().kernel_starts.get(),
            perm().blocks, sequence(exact),
            x_.get(),      first_phase,
            phases};
  }

  void copy_values(const ErasedCrs& matrix) {
    omega_ = omega_for(relaxation_, properties_, rows());
    FillOptions fill_options{
        .packs = plan_.scheme == BlockingScheme::async_tiles,
        .omega = async_omegas().rows,
        .by_position = plan_.scheme == BlockingScheme::async_tiles || properties_.scattered};
    if (relaxation_.l1 && is_async()) fill_options.l1 = FillOptions::L1::outside_block;
    if (relaxation_.l1 && is_jacobi()) fill_options.l1 = FillOptions::L1::all;
    fill(where_, perm(), crs(matrix), fill_options, values_);
  }

  void after_exact_sweeps(Index sweeps) {
    if (is_jacobi() && sweeps % 2 == 1) std::swap(x_, spare_);
    x_is_zero_ = x_is_zero_ && sweeps == 0;
  }

  /// Runs as many of the `left` exact sweeps as one kernel call can, and returns their number.
  Index sweep_exact(Index left) {
    Index sweeps = std::min(left, sweeps_per_pass(true));
    const ColourSequence order = sequence(true);
    // If a colour cannot fill a GPU, one team's barriers are faster than a launch per colour.
    constexpr int few_rows = 1024;
    if (plan_.scheme == BlockingScheme::wavefront && sweeps > 1) {
      Exact::wavefront(where_, system(true), perm(), order, sweeps, iterates());
    } else if (is_jacobi()) {
      Exact::relax(where_, system(true), {0, rows()}, iterates());
    } else if (where_.on_host() && perm().blocks > 1) {
      for (Index phase = 0; phase < order.phases(); ++phase) {
        Exact::relax_colour(where_, system(true), perm(), order.colour(phase),
                            iterates().after(phase));
      }
    } else if (perm().blocks > 1) {
      for (Index phase = 0; phase < order.phases(); ++phase) blocks(true, phase, 1).launch(where_);
    } else if (!where_.on_host() && perm().slots / order.colours <= 8 * few_rows &&
               rows() / order.colours <= few_rows) {
      sweeps = std::min<Index>(left, 1024);
      blocks(true, 0, sweeps * order.phases()).launch(where_);
    } else {
      for (Index phase = 0; phase < order.phases(); ++phase) {
        Exact::relax(where_, system(true), perm().segment(0, order.colour(phase)),
                     iterates().after(phase));
      }
    }
    after_exact_sweeps(sweeps);
    return sweeps;
  }

  void sweep_async(Index sweeps) {
    x_is_zero_ = x_is_zero_ && sweeps == 0;
    const Index phases = sequence(false).phases();
    if (plan_.scheme == BlockingScheme::async_blocks) {
      for (Index sweep = 0; sweep < sweeps; ++sweep) blocks(false, 0, phases).launch(where_);
      return;
    }
    const auto visit = [&](Index passes, Index each, double boost) {
      TileSweeps<T>{blocks(false, 0, each * phases), values_.packed.get(), is_jacobi(), x_unit_,
                    static_cast<T>(boost)}
          .launch(where_, plan_.dependencies, passes);
    };
    const Index pass = plan_.sweeps_per_pass;
    visit(sweeps / pass, pass, async_omegas().tile);
    if (sweeps % pass > 0) visit(1, sweeps % pass, 1);
  }

  HostOrDevice where_;
  Relaxation relaxation_;
  MatrixProperties properties_;
  SweepPlan plan_;
  Index entries_;
  double omega_ = 1;
  PermutedValues<T> values_;
  std::optional<StreamedSweeps<T>> streamed_;

  SharedBuffer<T> b_;
  SharedBuffer<T> x_;
  /// Jacobi's second iterate, or the iterate before a sweep whose change is measured.
  SharedBuffer<T> spare_;
  SharedBuffer<T> saved_;
  SharedBuffer<double> squares_;
  bool x_is_zero_ = false;
  /// Whether streamed sweeps should also fill `squares_`, and whether they have for the current x.
  bool wants_squares_ = false;
  bool has_squares_ = false;

  Measure measure_ = Measure::relative_residual;
  /// The magnitudes of x, b and D⁻¹ b. Values are divided by them to avoid overflow and underflow.
  T x_unit_ = 1;
  double b_unit_ = 1;
  double scaled_unit_ = 1;
  /// Whether the measure needs D⁻¹ r. It starts true, so that streaming plans memory for that.
  bool scales_ = true;
  /// The norms of b, or of the initial residual if b is zero.
  Norms reference_;
  /// The norms of the latest residual.
  Norms norms_;
};

}  // namespace

template <class T>
std::unique_ptr<Iteration> make_iteration(const Executor& exec, const HostOrDevice& where,
                                          const ErasedCrs& matrix, const SetupOptions& options) {
  return std::make_unique<TypedIteration<T>>(exec, where, matrix, options);
}

template std::unique_ptr<Iteration> make_iteration<float>(const Executor&, const HostOrDevice&,
                                                          const ErasedCrs&, const SetupOptions&);
template std::unique_ptr<Iteration> make_iteration<double>(const Executor&, const HostOrDevice&,
                                                           const ErasedCrs&, const SetupOptions&);

}  // namespace millrace::sparse::detail
