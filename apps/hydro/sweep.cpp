// The loops of a time step: a sweep along one axis, and the reduction that limits the step.
#include "hydro/flow.hpp"

namespace millrace::hydro::HYDRO_BUILD {

void sweep(const Flow& flow, int axis, double dt) {
  const int di = axis == 0 ? 1 : 0;
  const int dj = axis == 1 ? 1 : 0;
  const int dk = axis == 2 ? 1 : 0;
  const double ratio = dt / flow.width;
  const auto conserved = flow.conserved(axis);
  const auto primitive = flow.primitive;
  const auto lower_face = flow.lower_face;
  const auto upper_face = flow.upper_face;
  const auto flux = flow.flux;

  mr::parallel_for_chunked(
      "primitives", flow.interior.grown(axis, 2, 2).policy(), KOKKOS_LAMBDA(int i, int j, int k) {
        const Primitive gas = primitive_of(conserved.load(i, j, k));
        primitive.normal(i, j, k) = gas.u;
        primitive.tangent(i, j, k) = gas.v;
        if (primitive.is_3d()) primitive.binormal(i, j, k) = gas.w;
        primitive.thermal(i, j, k) = gas.pressure;
      });

  mr::parallel_for_chunked(
      "face_states", flow.interior.grown(axis, 1, 1).policy(), KOKKOS_LAMBDA(int i, int j, int k) {
        const FaceStates faces =
            face_states(primitive.load(i - di, j - dj, k - dk), primitive.load(i, j, k),
                        primitive.load(i + di, j + dj, k + dk), ratio);
        lower_face.store(i, j, k, faces.lower);
        upper_face.store(i, j, k, faces.upper);
      });

  mr::parallel_for_chunked(
      "fluxes", flow.interior.grown(axis, 0, 1).policy(), KOKKOS_LAMBDA(int i, int j, int k) {
        flux.store(i, j, k,
                   hllc_flux(upper_face.load(i - di, j - dj, k - dk), lower_face.load(i, j, k)));
      });

  mr::parallel_for_chunked(
      "update", flow.interior.policy(), KOKKOS_LAMBDA(int i, int j, int k) {
        const Conserved gain =
            add_scaled(flux.load(i, j, k), -1, flux.load(i + di, j + dj, k + dk));
        conserved.store(i, j, k, add_scaled(conserved.load(i, j, k), ratio, gain));
      });
}

double crossing_time(const Flow& flow) {
  const auto conserved = flow.conserved();
  const double width = flow.width;
  double time = 0;
  mr::parallel_reduce_chunked(
      "time_step", flow.interior.policy(),
      KOKKOS_LAMBDA(int i, int j, int k, double& least) {
        const Primitive gas = primitive_of(conserved.load(i, j, k));
        const double speed =
            greater(Kokkos::abs(gas.u), greater(Kokkos::abs(gas.v), Kokkos::abs(gas.w)));
        least = lesser(least, is_physical(gas) ? width / (speed + sound_speed(gas)) : 0);
      },
      Kokkos::Min<double>(time));
  return time;
}

}  // namespace millrace::hydro::HYDRO_BUILD
