#include "solvers/sparse/iteration.hpp"

#include <millrace/solvers/sparse/detail/magnitudes.hpp>

#include "solvers/sparse/checks.hpp"
#include "solvers/sparse/omega.hpp"
#include "solvers/sparse/tile_sweeps.hpp"
#include "solvers/sparse/vectors.hpp"

namespace millrace::sparse::detail {
namespace {

template <class T>
class TypedIteration final : public Iteration {
  using Exact = ExactKernels<T>;
  using Vectors = VectorKernels<T>;

 public:
  TypedIteration(const Executor& exec, const Site& site, const MatrixAt& matrix,
                 const Request& request)
      : site_(site),
        relaxation_(request.relaxation),
        survey_(survey(site, crs(matrix))),
        arranged_(arrange(site, matrix.graph, survey_, request)),
        entries_(matrix.graph.entries) {
    take_values(matrix);
    b_ = vector();
    x_ = vector();
    squares_ = site_.array<double>(2 * Index{layout().slices()});
    if (is_jacobi()) spare_ = vector();
    if (arranged_.scheme != Scheme::stream) return;
    stream_.emplace(exec, layout(), system(true), iterates(), squares(), course(true).sweep,
                    request.set_up.sweeps_per_pass);
  }

  [[nodiscard]] bool holds(const MatrixAt& matrix) const override {
    return is_filled_from(site_, layout(), crs(matrix), survey_.scattered, values_);
  }

  [[nodiscard]] bool update(const MatrixAt& matrix) override {
    const Survey found = survey(site_, crs(matrix));
    if (matrix.graph.entries != entries_ || found.fingerprint != survey_.fingerprint) return false;
    survey_ = found;
    take_values(matrix);
    return true;
  }

  [[nodiscard]] Balance balance() const override { return survey_.balance; }

  void load(const StridedArray& b, const StridedArray* x) override {
    Vectors::load(site_, layout(), b, x, b_.get(), x_.get());
    x_is_zero_ = x == nullptr;
    wants_squares_ = has_squares_ = false;
  }

  void store(const StridedArray& y, double alpha, double beta) const override {
    Vectors::store(site_, layout(), x_.get(), y, static_cast<T>(alpha), static_cast<T>(beta));
    site_.fence();
  }

  void begin(const SolveOptions& options) override {
    const Sizes sizes = Vectors::sizes(site_, rows(), values_.diagonal.get(), b_.get(), x_.get());
    check_finite(sizes.b.value, sizes.x.value);
    x_unit_ = as_unit<T>(std::max(sizes.b_over_diagonal.value, sizes.x.value));
    // The first residual may be far larger than b, and the squares of both must be in range.
    const double share = sizes.b.value > 0 ? 1e-120 : 1;
    b_unit_ = as_unit<T>(std::max(sizes.b.value, share * sizes.diagonal_times_x.value));
    scaled_unit_ = as_unit<T>(std::max(sizes.b_over_diagonal.value, share * sizes.x.value));
    x_is_zero_ = sizes.x.value == 0;
    measure_ = options.measure;
    wants_squares_ = !measures_change();
    // With a constant diagonal, the two relative residuals are the same.
    scales_ = measure_ == Measure::relative_residual && sizes.diagonal_varies.value > 0;
    reference_ =
        Vectors::norms(site_, rows(), b_.get(), values_.diagonal.get(), b_unit_, scaled_unit_);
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
    if (stream_) {
      has_squares_ = stream_->advance(system(true), iterates(), sweeps, exact,
                                      wants_squares_ ? squares() : Squares{});
      return note_exact(sweeps);
    }
    if (!exact) return take_free(sweeps);
    for (Index left = sweeps; left > 0;) left -= take_exact(left);
  }

  void wait() override { site_.fence(); }

  double measure() override {
    if (measures_change()) {
      if (!is_jacobi()) Vectors::copy(site_, rows(), x_.get(), spare_.get());
      advance(1, Schedule::plain);
      return measure_ == Measure::largest_change
                 ? Vectors::largest_change(site_, rows(), spare_.get(), x_.get())
                 : Vectors::summed_change(site_, rows(), spare_.get(), x_.get());
    }
    if (!x_is_zero_ && !has_squares_)
      Exact::square_residual(site_, system(true), {0, rows()}, x_.get(), squares());
    norms_ = x_is_zero_ ? reference_ : squares().norms(site_, layout().slices());
    if (measure_ == Measure::residual) return norms_.plain * b_unit_;
    if (reference_.plain == 0) reference_ = norms_;
    return relative(norms_, reference_);
  }

  /// A change may take a sweep for each row to cross the matrix, as in upwind transport.
  Index plateau() override {
    const Sizes sizes = Vectors::sizes(site_, rows(), values_.diagonal.get(), b_.get(), x_.get());
    // The part of the measure that decides it must be at the level of rounding.
    const bool is_scaled =
        relative({0, norms_.scaled}, reference_) > relative({norms_.plain, 0}, reference_);
    const double largest =
        is_scaled ? (sizes.b_over_diagonal.value / scaled_unit_) + (sizes.x.value / scaled_unit_)
                  : (sizes.b.value / b_unit_) + (sizes.diagonal_times_x.value / b_unit_);
    const double rounding = std::numeric_limits<T>::epsilon() * std::sqrt(rows()) * largest;
    const double norm = is_scaled ? norms_.scaled : norms_.plain;
    return norm <= 16 / (2 - omega_) * rounding ? 0 : 2 * Index{rows()};
  }

  void save() override { Vectors::copy(site_, rows(), x_.get(), saved_.get()); }
  void restore() override {
    Vectors::copy(site_, rows(), saved_.get(), x_.get());
    has_squares_ = false;
  }

  [[nodiscard]] Summary summary() const override {
    return {.omega = omega_,
            .order = arranged_.order,
            .colours = layout().colours,
            .tiles = layout().blocks,
            .sweeps_per_pass = stream_ ? stream_->sweeps_per_pass(true) : arranged_.sweeps_per_pass,
            .symmetric = survey_.symmetric,
            .streamed = stream_.has_value()};
  }

  [[nodiscard]] std::vector<int> colours() const override {
    const std::vector<int>& starts = layout().starts;
    std::vector<int> result = site_.download(layout().position_of.get(), rows());
    for (int& at : result)
      at = segment_of(starts.data(), std::ssize(starts) - 1, at) % layout().colours;
    return result;
  }

 private:
  static Crs<T> crs(const MatrixAt& matrix) { return matrix.as<T>(); }
  [[nodiscard]] const Layout& layout() const { return arranged_.layout; }
  [[nodiscard]] int rows() const { return layout().rows; }
  [[nodiscard]] Array<T> vector() const { return site_.array<T>(rows()); }
  [[nodiscard]] Squares squares() const {
    return {squares_.get(), b_unit_, scales_ ? squares_.get() + layout().slices() : nullptr,
            scaled_unit_};
  }
  [[nodiscard]] bool is_jacobi() const { return relaxation_.method == Method::jacobi; }
  [[nodiscard]] bool is_free() const {
    return arranged_.scheme == Scheme::free_blocks || arranged_.scheme == Scheme::free_tiles;
  }
  [[nodiscard]] bool measures_change() const {
    return measure_ == Measure::largest_change || measure_ == Measure::summed_change;
  }
  [[nodiscard]] Index sweeps_per_pass(bool exact) const {
    if (stream_) return stream_->sweeps_per_pass(exact);
    return exact && is_free() ? 1 : arranged_.sweeps_per_pass;
  }

  [[nodiscard]] TileOmegas free_omegas() const {
    const bool splits =
        arranged_.scheme == Scheme::free_tiles && !is_jacobi() && layout().blocks > 1;
    return splits ? tile_omegas(omega_, arranged_.sweeps_per_pass) : TileOmegas{omega_, 1};
  }

  /// Exact Gauss-Seidel meets no old values, so it has no l1 sum.
  [[nodiscard]] System<T> system(bool exact) const {
    return {layout().offsets.get(),
            {values_.columns.get(), values_.entries.get()},
            values_.diagonal.get(),
            exact && !is_jacobi() ? nullptr : values_.divisor.get(),
            b_.get(),
            static_cast<T>(exact ? omega_ : free_omegas().rows)};
  }
  [[nodiscard]] Course course(bool exact) const {
    return {layout().colours, is_jacobi() ? Sweep::forward : relaxation_.sweep,
            system(exact).is_idempotent()};
  }
  [[nodiscard]] Iterates<T> iterates() const {
    return {x_.get(), (is_jacobi() ? spare_ : x_).get(), x_is_zero_};
  }
  [[nodiscard]] BlockSweeps<T> blocks(bool exact, Index first_stage, Index stages) const {
    return {system(exact),   layout().site_starts.get(),
            layout().blocks, course(exact),
            x_.get(),        first_stage,
            stages};
  }

  void take_values(const MatrixAt& matrix) {
    omega_ = omega_for(relaxation_, survey_, rows());
    Filling filling{.packs = arranged_.scheme == Scheme::free_tiles,
                    .omega = free_omegas().rows,
                    .by_position = arranged_.scheme == Scheme::free_tiles || survey_.scattered};
    if (relaxation_.l1 && is_free()) filling.l1 = Filling::L1::outside_block;
    if (relaxation_.l1 && is_jacobi()) filling.l1 = Filling::L1::all;
    fill(site_, layout(), crs(matrix), filling, values_);
  }

  void note_exact(Index sweeps) {
    if (is_jacobi() && sweeps % 2 == 1) std::swap(x_, spare_);
    x_is_zero_ = x_is_zero_ && sweeps == 0;
  }

  /// Takes a pass, or all the sweeps that are `left`. Returns how many it took.
  Index take_exact(Index left) {
    Index sweeps = std::min(left, sweeps_per_pass(true));
    const Course stages = course(true);
    // One team's barriers are faster than launches, where the colours could not fill a GPU anyway.
    constexpr int few_rows = 1024;
    if (arranged_.scheme == Scheme::wavefront && sweeps > 1) {
      Exact::wavefront(site_, system(true), layout(), stages, sweeps, iterates());
    } else if (is_jacobi()) {
      Exact::relax(site_, system(true), {0, rows()}, iterates());
    } else if (site_.on_host() && layout().blocks > 1) {
      for (Index stage = 0; stage < stages.stages(); ++stage) {
        Exact::relax_colour(site_, system(true), layout(), stages.colour(stage),
                            iterates().after(stage));
      }
    } else if (layout().blocks > 1) {
      for (Index stage = 0; stage < stages.stages(); ++stage) blocks(true, stage, 1).launch(site_);
    } else if (!site_.on_host() && layout().slots / stages.colours <= 8 * few_rows &&
               rows() / stages.colours <= few_rows) {
      sweeps = std::min<Index>(left, 1024);
      blocks(true, 0, sweeps * stages.stages()).launch(site_);
    } else {
      for (Index stage = 0; stage < stages.stages(); ++stage) {
        Exact::relax(site_, system(true), layout().segment(0, stages.colour(stage)),
                     iterates().after(stage));
      }
    }
    note_exact(sweeps);
    return sweeps;
  }

  void take_free(Index sweeps) {
    x_is_zero_ = x_is_zero_ && sweeps == 0;
    const Index stages = course(false).stages();
    if (arranged_.scheme == Scheme::free_blocks) {
      for (Index sweep = 0; sweep < sweeps; ++sweep) blocks(false, 0, stages).launch(site_);
      return;
    }
    const auto visit = [&](Index passes, Index each, double boost) {
      TileSweeps<T>{blocks(false, 0, each * stages), values_.packed.get(), is_jacobi(), x_unit_,
                    static_cast<T>(boost)}
          .launch(site_, arranged_.turns, passes);
    };
    const Index pass = arranged_.sweeps_per_pass;
    visit(sweeps / pass, pass, free_omegas().tile);
    if (sweeps % pass > 0) visit(1, sweeps % pass, 1);
  }

  Site site_;
  Relaxation relaxation_;
  Survey survey_;
  Arrangement arranged_;
  Index entries_;
  double omega_ = 1;
  Values<T> values_;
  std::optional<Stream<T>> stream_;

  Array<T> b_;
  Array<T> x_;
  /// Jacobi's other iterate, or the one before a measured change.
  Array<T> spare_;
  Array<T> saved_;
  Array<double> squares_;
  bool x_is_zero_ = false;
  /// Whether a stream shall fill `squares_` as it goes, and whether it has for this x.
  bool wants_squares_ = false;
  bool has_squares_ = false;

  Measure measure_ = Measure::relative_residual;
  /// About the sizes of x and of b. Numbers are taken over them, so that none leaves its range.
  T x_unit_ = 1;
  double b_unit_ = 1;
  double scaled_unit_ = 1;
  /// Whether the measure needs the scaled residual. A stream is planned with room for it.
  bool scales_ = true;
  /// Those of b, or of the first residual if b is zero.
  Norms reference_;
  /// Those of the latest residual.
  Norms norms_;
};

}  // namespace

template <class T>
std::unique_ptr<Iteration> make_iteration(const Executor& exec, const Site& site,
                                          const MatrixAt& matrix, const Request& request) {
  return std::make_unique<TypedIteration<T>>(exec, site, matrix, request);
}

template std::unique_ptr<Iteration> make_iteration<float>(const Executor&, const Site&,
                                                          const MatrixAt&, const Request&);
template std::unique_ptr<Iteration> make_iteration<double>(const Executor&, const Site&,
                                                           const MatrixAt&, const Request&);

}  // namespace millrace::sparse::detail
