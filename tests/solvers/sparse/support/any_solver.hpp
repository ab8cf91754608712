// A sparse `Solver` with types and memory spaces chosen at run time, so that it is compiled once.
#pragma once

#include <array>
#include <memory>
#include <millrace/runtime/options.hpp>
#include <millrace/runtime/statistics.hpp>
#include <millrace/solvers/sparse/options.hpp>

#include "solvers/sparse/support/crs.hpp"

namespace millrace::test {
class FaultInjection;
}  // namespace millrace::test

namespace millrace::sparse::test {

/// The types of the values, the indices and the offsets. Kokkos Kernels has no unsigned indices.
enum class Types : std::uint8_t {
  double_i32_i32,
  double_i32_u64,
  double_i64_i64,
  float_i32_u32,
  float_i64_u64,
};
inline constexpr std::array all_types{Types::double_i32_i32, Types::double_i32_u64,
                                      Types::double_i64_i64, Types::float_i32_u32,
                                      Types::float_i64_u64};

enum class Place : std::uint8_t {
  device,
  host,
  strided_on_device,
  strided_on_host,
  /// A data region maps the vector during the call, and its host values are NaN meanwhile.
  region,
};
inline constexpr std::array all_places{Place::device, Place::host, Place::strided_on_device,
                                       Place::strided_on_host, Place::region};

struct Form {
  Types types = Types::double_i32_i32;
  bool matrix_on_host = false;
  Place b = Place::device;
  Place x = Place::device;
  /// Running on the host needs all data to be on the host.
  bool runs_on_host = false;
  /// A vector in a data region forces `Staging::always`.
  Staging staging = Staging::automatic;
  std::size_t memory_limit = 0;
  millrace::test::FaultInjection* injection = nullptr;

  [[nodiscard]] bool is_float() const { return types >= Types::float_i32_u32; }
};

inline constexpr Form all_on_host{
    .matrix_on_host = true, .b = Place::host, .x = Place::host, .runs_on_host = true};

/// Whether the device has a memory of its own.
bool has_device();

/// Each call writes `x` back, even if it throws. It throws `std::logic_error` if the solver wrote
/// to `b`, into the gaps of a vector, or to the host's copy of a vector in a region.
class AnySolver {
 public:
  explicit AnySolver(const Crs& a, const Relaxation& relaxation = {}, const SetUp& set_up = {},
                     const Form& form = {});
  ~AnySolver();

  /// Calls `update` with a matrix in new arrays.
  void update(const Crs& a);
  /// Overwrites the values of the latest matrix, and calls `update` with it.
  void update_in_place(const Values& values);
  /// Overwrites the arrays of the latest matrix, and does not tell the solver.
  void overwrite(const Crs& a);

  SolveReport solve(const Values& b, Values& x, const SolveOptions& options = {});
  void advance(const Values& b, Values& x, Index sweeps);
  void apply(const Values& b, Values& y, Index sweeps = 1, double alpha = 1, double beta = 0);
  /// `y` is `b` too.
  void apply_in_place(Values& y, Index sweeps, double alpha, double beta);
  /// `b` is the first rows of `memory`, and `x` the last. No region holds them.
  SolveReport solve_within(Values& memory);
  void advance_within(Values& memory, Index sweeps);

  [[nodiscard]] Values advanced(const Values& b, Values x, Index sweeps) {
    advance(b, x, sweeps);
    return x;
  }

  [[nodiscard]] Summary summary() const;
  [[nodiscard]] std::vector<int> colours() const;
  [[nodiscard]] Statistics statistics() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// `sparse::solve`, in doubles on the device.
SolveReport solve_in_one_call(const Crs& a, const Values& b, Values& x,
                              const Relaxation& relaxation, const SolveOptions& options);

}  // namespace millrace::sparse::test
