// Measures how far the streamed Dslash is from identities that hold up to rounding.
#pragma once

#include <cstdint>
#include <millrace/runtime/executor.hpp>

#include "qcd/field.hpp"

namespace millrace::qcd {

/// Each check returns an error relative to the source's norm times the typical size of a link. The
/// result's own norm would not do, as its terms may cancel.
class Checks {
 public:
  /// `solved` holds ψ and Dψ. `spare` has the same links, and two spinor fields to work in.
  Checks(Executor exec, Operands solved, Operands spare, std::uint64_t seed);

  /// Compares the result in `spare` with Dψ.
  [[nodiscard]] double difference() const;

  /// Checks <χ, Dψ> = <γ5 D γ5 χ, ψ> for a random χ.
  [[nodiscard]] double gamma5_hermiticity() const;

  /// Checks D[U'] gψ = g D[U] ψ, with U'_μ(n) = g(n) U_μ(n) g(n + μ)† and a random g. This
  /// overwrites the links.
  [[nodiscard]] double gauge_covariance() const;

  /// Checks that D with unit links multiplies a plane wave by 2 Σ (cos p_μ - i γ_μ sin p_μ). This
  /// overwrites the links.
  [[nodiscard]] double free_field() const;

 private:
  /// Returns the norm of the difference between the result in `spare` and `expected`.
  [[nodiscard]] double distance(const std::function<Spinor(const Site&)>& expected) const;

  Executor exec_;
  Operands solved_;
  Operands spare_;
  Lattice lattice_;
  std::uint64_t seed_;
  double scale_;
};

}  // namespace millrace::qcd
