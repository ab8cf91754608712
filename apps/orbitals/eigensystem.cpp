#include "orbitals/eigensystem.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <vector>

namespace millrace::orbitals {
namespace {

/// The real symmetric T in A = Q T Q†. `beside[i]` couples i and i + 1.
struct Tridiagonal {
  std::vector<double> diagonal;
  std::vector<double> beside;
};

Complex phase_of(Complex z) {
  const double size = Kokkos::abs(z);
  return size > 0 ? z / size : Complex(1);
}

/// The product of `m`, from row `top` on, with a `v` that is zero before `first`.
std::vector<Complex> times(const HostMatrix& m, int top, const std::vector<Complex>& v, int first) {
  const int n = m.extent_int(0);
  std::vector<Complex> product(n);
  for (int j = first; j < n; ++j) {
    for (int i = top; i < n; ++i) product[i] += m(i, j) * v[j];
  }
  return product;
}

/// Applies the reflection 1 - 2 v v† that clears column `k` below its subdiagonal.
void reflect(const HostMatrix& a, const HostMatrix& q, int k) {
  const int n = a.extent_int(0);
  const int first = k + 1;
  double square = 0;
  for (int i = first; i < n; ++i) square += real_product(a(i, k), a(i, k));
  if (square < std::numeric_limits<double>::min()) return;

  const double length = std::sqrt(square);
  const Complex image = -length * phase_of(a(first, k));
  const double scale = 1 / std::sqrt(2 * length * (length + Kokkos::abs(a(first, k))));
  std::vector<Complex> v(n);
  for (int i = first; i < n; ++i) v[i] = scale * a(i, k);
  v[first] -= scale * image;
  a(first, k) = image;

  // With w = A v - (v† A v) v, reflecting from both sides subtracts 2 (v w† + w v†).
  std::vector<Complex> w = times(a, first, v, first);
  double along = 0;
  for (int i = first; i < n; ++i) along += real_product(v[i], w[i]);
  for (int i = first; i < n; ++i) w[i] -= along * v[i];
  const std::vector<Complex> qv = times(q, 0, v, first);
  for (int j = first; j < n; ++j) {
    const Complex vj = 2 * Kokkos::conj(v[j]);
    const Complex wj = 2 * Kokkos::conj(w[j]);
    for (int i = first; i < n; ++i) a(i, j) -= (v[i] * wj) + (w[i] * vj);
    for (int i = 0; i < n; ++i) q(i, j) -= qv[i] * vj;
  }
}

Tridiagonal tridiagonalise(const HostMatrix& a, const HostMatrix& q) {
  const int n = a.extent_int(0);
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < n; ++i) q(i, j) = i == j ? 1 : 0;
  }
  for (int k = 0; k + 2 < n; ++k) reflect(a, q, k);

  // The phases of the subdiagonal move into Q.
  Tridiagonal t;
  Complex phase = 1;
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < n; ++i) q(i, j) *= phase;
    t.diagonal.push_back(a(j, j).real());
    if (j + 1 == n) break;
    t.beside.push_back(Kokkos::abs(a(j + 1, j)));
    phase = phase_of(phase * a(j + 1, j));
  }
  return t;
}

/// One implicit QR step on rows `first` to `last`, with Wilkinson's shift.
void chase_bulge(Tridiagonal& t, const HostMatrix& q, int first, int last) {
  std::vector<double>& d = t.diagonal;
  std::vector<double>& e = t.beside;
  const double half = (d[last - 1] - d[last]) / 2;
  const double far = half + std::copysign(std::hypot(half, e[last - 1]), half);
  double kept = d[first] - (d[last] - (e[last - 1] * e[last - 1] / far));
  double bulge = e[first];
  for (int k = first; k < last; ++k) {
    const double length = std::hypot(kept, bulge);
    const double c = length > 0 ? kept / length : 1;
    const double s = length > 0 ? bulge / length : 0;
    if (k > first) e[k - 1] = length;
    const double mixed = (s * (d[k + 1] - d[k])) + (2 * c * e[k]);
    d[k] += s * mixed;
    d[k + 1] -= s * mixed;
    kept = e[k] = (c * mixed) - e[k];
    if (k + 1 < last) {
      bulge = s * e[k + 1];
      e[k + 1] *= c;
    }
    for (int i = 0; i < q.extent_int(0); ++i) {
      const Complex left = q(i, k);
      q(i, k) = (c * left) + (s * q(i, k + 1));
      q(i, k + 1) = (c * q(i, k + 1)) - (s * left);
    }
  }
}

void diagonalise(Tridiagonal& t, const HostMatrix& q) {
  const int n = q.extent_int(0);
  double largest = 0;
  for (const double entry : t.diagonal) largest = std::max(largest, std::abs(entry));
  for (const double entry : t.beside) largest = std::max(largest, entry);
  const auto splits_above = [&](int row) {
    return std::abs(t.beside[row - 1]) <= std::numeric_limits<double>::epsilon() * largest;
  };
  int steps_left = 50 * n;
  for (int last = n - 1; last > 0; --last) {
    while (!splits_above(last)) {
      if (steps_left-- == 0) throw std::runtime_error("the subspace has no finite eigenvalues");
      int first = last - 1;
      while (first > 0 && !splits_above(first)) --first;
      chase_bulge(t, q, first, last);
    }
  }
}

}  // namespace

void find_eigenvectors(const HostMatrix& matrix, const HostMatrix& vectors) {
  Tridiagonal t = tridiagonalise(matrix, vectors);
  diagonalise(t, vectors);

  const int n = vectors.extent_int(0);
  std::vector<double>& values = t.diagonal;
  for (int j = 0; j < n; ++j) {
    const auto lowest = std::min_element(values.begin() + j, values.end()) - values.begin();
    std::swap(values[j], values[lowest]);
    for (int i = 0; i < n; ++i) std::swap(vectors(i, j), vectors(i, lowest));
  }
}

}  // namespace millrace::orbitals
