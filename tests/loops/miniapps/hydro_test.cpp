// Tests that a chunked hydrodynamics step gives the plain result, and moves only what it needs.
#include <array>
#include <string>
#include <vector>

#include "loops/miniapps/checks.hpp"
#include "loops/miniapps/hydro_step.hpp"

namespace millrace::test::hydro {
namespace {

using stepping::Allowance;
using stepping::Budget;
using stepping::check_traffic;
using stepping::differences;
using stepping::streaming;
using stepping::values_of;

constexpr Mesh box{136, 120};
constexpr int step_count = 3;
/// A memory limit below the size of five of the thirty fields.
constexpr std::size_t limit = 640 << 10;

/// The fields that one step hands to the next.
using State = std::vector<std::vector<double>>;

template <class F>
State state_of(const F& f) {
  State state{values_of(f.dt)};
  for (const auto* field :
       {&f.density, &f.energy, &f.x.velocity, &f.y.velocity, &f.pressure, &f.viscosity}) {
    state.push_back(values_of(*field));
  }
  return state;
}

const State& plain_state() {
  static const State state = [] {
    const ViewFields f = on_device(blast(box), box);
    for (int s = 0; s < step_count; ++s) step(f, box, KokkosLoops{});
    return state_of(f);
  }();
  return state;
}

/// Kernels may differ in which products they fuse with sums.
void check_state(const WindowFields& f) {
  const State state = state_of(f);
  for (std::size_t k = 0; k < state.size(); ++k) {
    BOOST_TEST_INFO("array " << k);
    BOOST_CHECK_EQUAL(differences(state[k], plain_state()[k], 1e-13), 0);
  }
}

/// The points of a field, with so many ghost layers.
Index points(const Stagger& at, int layers) {
  return Index{box[0] + at[0] + (2 * layers)} * (box[1] + at[1] + (2 * layers));
}

/// What the four boundary loops of a field touch: strips from the ghost layers to their images.
Index strips(const Stagger& at) {
  const auto depth = [&](int axis) { return Index{2} * ((2 * ghosts) + at[axis]); };
  return (depth(0) * (box[1] + at[1])) + (depth(1) * (box[0] + at[0] + (2 * ghosts)));
}

/// How often a field is uploaded and downloaded in a step.
struct Crossings {
  int up = 0;
  int down = 0;
};

struct Need {
  std::string label;
  Stagger at;
  /// The loops that read it, and those that write it, without the boundary loops.
  Crossings loops;
  /// The passes that take it from the host, and those that leave it there.
  Crossings chain;
  /// The ghost layers that loops over the grid reach.
  int layers = 0;
  bool reflected = false;
};

std::vector<Need> needs() {
  // clang-format off
  std::vector<Need> all{
      // field         at     loops   chain   layers, reflected
      {"density",      cells, {5, 2}, {2, 1}, 2, true},
      {"energy",       cells, {6, 2}, {2, 1}, 2, true},
      {"pressure",     cells, {1, 1}, {1, 1}},
      {"viscosity",    cells, {1, 1}, {1, 1}},
      {"volume",       cells, {3, 0}, {1, 0}},
      {"sound_speed",  cells, {2, 1}, {0, 0}},
      {"divergence",   cells, {1, 1}, {0, 0}},
      {"stress",       cells, {2, 1}, {0, 0}, 1, true},
      {"mass",         cells, {3, 1}, {0, 0}, 1, true},
      {"node_mass",    nodes, {1, 1}, {0, 0}},
      {"moved_volume", cells, {2, 1}, {0, 0}, 1, true},
      {"temperature",  cells, {0, 0}, {0, 0}}};
  for (const int axis : {0, 1}) {
    const std::string a = axis == 0 ? "x." : "y.";
    all.insert(all.end(), {
        {a + "velocity",     nodes,           {5, 1}, {2, 1}},
        {a + "area",         faces(axis),     {2, 0}, {1, 0}, 1},
        {a + "new_velocity", nodes,           {4, 1}, {0, 0}, 1, true},
        {a + "volume_flux",  faces(axis),     {2, 1}, {0, 0}},
        {a + "mass_flux",    faces(axis),     {2, 1}, {0, 0}, 1, true},
        {a + "energy_flux",  faces(axis),     {1, 1}, {0, 0}},
        {a + "node_flux",    faces(1 - axis), {1, 1}, {0, 0}, 1},
        {a + "u_flux",       faces(1 - axis), {1, 1}, {0, 0}, 1},
        {a + "v_flux",       faces(1 - axis), {1, 1}, {0, 0}, 1}});
  }
  // clang-format on
  return all;
}

/// The budgets are exact, but allow one more copy of the ghost layers each way.
std::vector<Budget> budgets(bool chained) {
  std::vector<Budget> all;
  for (const Need& need : needs()) {
    const Index walls = need.reflected && !chained ? strips(need.at) : 0;
    const Index ring = points(need.at, need.layers) - points(need.at, 0);
    const auto allow = [&](int times) -> Allowance {
      const Index least = (times * points(need.at, 0)) + walls;
      return {least, least + (times > 0 ? ring : 0)};
    };
    const Crossings& times = chained ? need.chain : need.loops;
    all.push_back({need.label, allow(times.up), allow(times.down)});
  }
  for (const int axis : {0, 1}) {
    const std::string a = axis == 0 ? "x." : "y.";
    // Of the loops that read a spacing, only the cell flux reaches beyond the walls.
    const Index widths = ((chained ? 2 : 4) * box[axis]) + 2;
    all.push_back({a + "width", {widths, widths}, {}});
    all.push_back({a + "gap", {box[axis] + 3, box[axis] + 3}, {}});
  }
  const Index readers = chained ? 1 : 4;
  all.push_back({"dt", {readers, readers}, {}});
  return all;
}

struct Totals {
  double mass = 0;
  double energy = 0;
};

Totals totals_of(const WindowFields& f) {
  Totals sum;
  for (int i = ghosts; i < ghosts + box[0]; ++i) {
    for (int j = ghosts; j < ghosts + box[1]; ++j) {
      double energy = f.energy(i, j);
      for (int corner = 0; corner < 8; ++corner) {
        const double speed = f.along(corner / 4).velocity(i + (corner % 2), j + (corner / 2 % 2));
        energy += speed * speed / 8;
      }
      const double mass = f.density(i, j) * f.volume(i, j);
      sum = {sum.mass + mass, sum.energy + (mass * energy)};
    }
  }
  return sum;
}

/// The boundary loops of a field in cells, and of a component on nodes.
template <class F, class Runner>
void walls(const F& f, Runner&& run) {
  reflect(f.density, box, Life::lasting, run);
  reflect(f.x.velocity, box, Life::lasting, run, 0);
}

void check_walls(const WindowFields& f) {
  const ViewFields plain = on_device(blast(box), box);
  walls(plain, KokkosLoops{});
  BOOST_CHECK(state_of(f) == state_of(plain));
  BOOST_CHECK_EQUAL(f.density(0, 0), f.density(3, 3));
  BOOST_CHECK_EQUAL(f.x.velocity(box[0] + 4, 1), -f.x.velocity(box[0], 3));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(hydro_miniapp)

BOOST_AUTO_TEST_CASE(chunked_loops_give_the_plain_step_which_conserves_mass_and_energy) {
  const WindowFields f = blast(box);
  const Totals before = totals_of(f);
  const std::vector<double> density = values_of(f.density);
  const Executor exec({.chunk = 7});
  for (int s = 0; s < step_count; ++s) step(f, box, ChunkedLoops{exec});
  check_state(f);
  BOOST_CHECK_GE(differences(values_of(f.density), density, 1e-9), points(cells, 0));
  BOOST_CHECK_SMALL((totals_of(f).mass / before.mass) - 1, 1e-13);
  // The remap loses a little kinetic energy.
  BOOST_CHECK_SMALL((totals_of(f).energy / before.energy) - 1, 1e-3);
}

BOOST_AUTO_TEST_CASE(streamed_loops_move_only_the_fields_that_each_uses) {
  const WindowFields f = blast(box);
  const Executor exec = streaming(limit);
  for (int s = 0; s < step_count; ++s) step(f, box, ChunkedLoops{exec});
  check_state(f);
  check_traffic(exec, budgets(false), step_count);
  BOOST_CHECK_LE(exec.statistics().peak_bytes, limit);
}

BOOST_AUTO_TEST_CASE(a_streamed_chain_has_two_passes_and_moves_no_work_array) {
  const WindowFields f = blast(box);
  const Executor exec = streaming(limit);
  const auto chain = chain_of(f, box);
  BOOST_CHECK_EQUAL(plan_for(exec, chain).size(), 2);
  for (int s = 0; s < step_count; ++s) sync_wait(exec, chain);
  check_state(f);
  check_traffic(exec, budgets(true), step_count);
  BOOST_CHECK_LE(exec.statistics().peak_bytes, limit);
}

BOOST_AUTO_TEST_CASE(a_chain_gives_the_plain_step_for_any_chunk) {
  const WindowFields f = blast(box);
  const auto chain = chain_of(f, box);
  for (const Index chunk : std::array<Index, step_count>{1, 7, 50}) {
    const Executor exec({.chunk = chunk});
    const std::vector<Plan> passes = plan_for(exec, chain);
    BOOST_CHECK_EQUAL(passes.size(), 2);
    for (const Plan& pass : passes) BOOST_CHECK_EQUAL(pass.chunk, chunk);
    sync_wait(exec, chain);
    BOOST_CHECK_GE(exec.statistics().chunks, 2 * box[1] / chunk);
  }
  check_state(f);
}

BOOST_AUTO_TEST_CASE(boundary_loops_move_only_their_strips) {
  const WindowFields f = blast(box);
  const Executor exec = streaming(limit / 10);
  walls(f, ChunkedLoops{exec});
  check_walls(f);
  const Allowance density{strips(cells), strips(cells)};
  const Allowance velocity{strips(nodes), strips(nodes)};
  const std::vector<Budget> budget{{"density", density, density},
                                   {"x.velocity", velocity, velocity}};
  check_traffic(exec, budget, 1);
}

BOOST_AUTO_TEST_CASE(chained_boundary_loops_move_the_perimeter_once) {
  const WindowFields f = blast(box);
  const Executor exec = streaming(limit / 10);
  Stages stages;
  walls(f, stages);
  BOOST_CHECK_EQUAL(plan_for(exec, stages.chain).size(), 1);
  sync_wait(exec, stages.chain);
  check_walls(f);
  // A strip of nodes is one deeper, as it holds the wall too.
  const Index cell_ring = points(cells, ghosts) - points(cells, -ghosts);
  const Index node_ring = points(nodes, ghosts) - points(nodes, -ghosts - 1);
  const Allowance density{cell_ring, cell_ring};
  const Allowance velocity{node_ring, node_ring};
  const std::vector<Budget> budget{{"density", density, density},
                                   {"x.velocity", velocity, velocity}};
  check_traffic(exec, budget, 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::hydro
