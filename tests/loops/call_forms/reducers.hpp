// Reducers as a user would write them, for the call forms of reductions.
#pragma once

#include "loops/call_forms/form_runner.hpp"

namespace millrace::test::forms {

/// A product of residues. It has state and a `final` of its own.
struct ModularProduct {
  using reducer = ModularProduct;
  using value_type = Number;
  using result_view_type = PlainOnHost<0>;

  Number* result;
  Number modulus;

  KOKKOS_FUNCTION static void init(Number& value) { value = 1; }
  KOKKOS_FUNCTION void join(Number& into, const Number& value) const {
    into = into * value % modulus;
  }
  KOKKOS_FUNCTION void final(Number& value) const { value += modulus; }
  [[nodiscard]] KOKKOS_FUNCTION Number& reference() const { return *result; }
  [[nodiscard]] KOKKOS_FUNCTION result_view_type view() const { return result_view_type(result); }
  [[nodiscard]] KOKKOS_FUNCTION static bool references_scalar() { return true; }
};

/// The union of an array of bit sets. Its identity is not zero.
struct Bitmaps {
  using reducer = Bitmaps;
  using value_type = Number[];  // NOLINT(*-avoid-c-arrays)
  using result_view_type = Plain<1>;

  result_view_type result;
  int value_count = result.extent_int(0);

  KOKKOS_FUNCTION void init(Number* bits) const {
    for (int j = 0; j < value_count; ++j) bits[j] = Number{1} << 62;
  }
  KOKKOS_FUNCTION void join(Number* into, const Number* bits) const {
    for (int j = 0; j < value_count; ++j) into[j] |= bits[j];
  }
  [[nodiscard]] KOKKOS_FUNCTION Number* reference() const { return result.data(); }
  [[nodiscard]] KOKKOS_FUNCTION result_view_type view() const { return result; }
  [[nodiscard]] KOKKOS_FUNCTION static bool references_scalar() { return false; }
};

}  // namespace millrace::test::forms
