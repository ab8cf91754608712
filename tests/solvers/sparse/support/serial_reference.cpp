// Serial products, residuals, sweeps and conjugate gradients, as the textbook gives them.
#include "solvers/sparse/support/serial_reference.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace millrace::sparse::test {
namespace {

long double long_dot(const Values& u, const Values& v) {
  long double sum = 0;
  for (std::size_t i = 0; i < u.size(); ++i) sum += static_cast<long double>(u[i]) * v[i];
  return sum;
}

double row_product(const Crs& a, Index row, const Values& x) {
  double sum = 0;
  for (Index k = a.offsets[row]; k < a.offsets[row + 1]; ++k) sum += a.values[k] * x[a.indices[k]];
  return sum;
}

}  // namespace

double norm(const Values& v) { return static_cast<double>(std::sqrt(long_dot(v, v))); }
double dot(const Values& u, const Values& v) { return static_cast<double>(long_dot(u, v)); }

Values combined(double alpha, const Values& u, double beta, const Values& v) {
  Values sum(u.size());
  for (std::size_t i = 0; i < u.size(); ++i) sum[i] = (alpha * u[i]) + (beta * v[i]);
  return sum;
}

Values product(const Crs& a, const Values& x) {
  Values y = zeros(a);
  for (Index i = 0; i < a.rows(); ++i) y[i] = row_product(a, i, x);
  return y;
}

double residual(const Crs& a, const Values& b, const Values& x) {
  return norm(combined(1, b, -1, product(a, x)));
}

double relative_residual(const Crs& a, const Values& b, const Values& x) {
  Values diagonal = zeros(a);
  for (const Entry& entry : a.entries()) {
    if (entry.row == entry.column) diagonal[entry.row] += entry.value;
  }
  const auto scaled_norm = [&](Values v) {
    for (Index i = 0; i < a.rows(); ++i) v[i] /= diagonal[i];
    return norm(v);
  };
  const Values r = combined(1, b, -1, product(a, x));
  return std::max(norm(r) / norm(b), scaled_norm(r) / scaled_norm(b));
}

SerialSweeps::SerialSweeps(const Crs& a, const Relaxation& relaxation,
                           const std::vector<int>& colours)
    : a_(merged(a)), relaxation_(relaxation), divisors_(a.rows()), visits_(a.rows()) {
  const bool is_jacobi = relaxation.method == Method::jacobi;
  for (Index i = 0; i < a_.rows(); ++i) {
    double sum = 0;
    for (Index k = a_.offsets[i]; k < a_.offsets[i + 1]; ++k) sum += std::abs(a_.values[k]);
    const double diagonal = a_.values[a_.position(i, i)];
    divisors_[i] = is_jacobi && relaxation.l1 ? std::copysign(sum, diagonal) : diagonal;
  }

  std::iota(visits_.begin(), visits_.end(), 0);
  if (is_jacobi) return;
  if (!colours.empty()) {
    std::sort(visits_.begin(), visits_.end(),
              [&](Index i, Index j) { return colours[i] < colours[j]; });
  }
  const std::vector<Index> back(visits_.rbegin(), visits_.rend());
  if (relaxation.sweep == Sweep::backward) visits_.clear();
  if (relaxation.sweep != Sweep::forward) visits_.insert(visits_.end(), back.begin(), back.end());
}

double SerialSweeps::relaxed(Index row, const Values& b, const Values& x) const {
  const double step = (b[row] - row_product(a_, row, x)) / divisors_[row];
  return x[row] + (relaxation_.omega.value_or(1) * step);
}

Values SerialSweeps::advance(const Values& b, Values x, Index sweeps) const {
  for (Index sweep = 0; sweep < sweeps; ++sweep) {
    const Values old = x;
    const Values& seen = relaxation_.method == Method::jacobi ? old : x;
    for (const Index row : visits_) x[row] = relaxed(row, b, seen);
  }
  return x;
}

Values serial_cg(const Crs& a, const Values& b, const SerialSweeps& sweeps, Index iterations) {
  Values x = zeros(a);
  Values r = b;
  Values p = zeros(a);
  double last_rho = 1;
  for (Index iteration = 0; iteration < iterations; ++iteration) {
    const Values z = sweeps.advance(r, zeros(a), 1);
    const double rho = dot(r, z);
    p = combined(1, z, rho / last_rho, p);
    const Values q = product(a, p);
    const double alpha = rho / dot(p, q);
    x = combined(1, x, alpha, p);
    r = combined(1, r, -alpha, q);
    last_rho = rho;
  }
  return x;
}

}  // namespace millrace::sparse::test
