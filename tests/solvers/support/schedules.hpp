// Lists of the solvers' schedules and measures for tests to loop over, and their names.
#pragma once

#include <array>
#include <millrace/solvers/options.hpp>

namespace millrace::test::solvers {

inline constexpr std::array exact_schedules{Schedule::plain, Schedule::tiled,
                                            Schedule::tiled_norec};
inline constexpr std::array async_schedules{Schedule::async, Schedule::async_tiled};
inline constexpr std::array all_schedules{Schedule::plain, Schedule::tiled, Schedule::tiled_norec,
                                          Schedule::async, Schedule::async_tiled};
inline constexpr std::array all_measures{Measure::relative_residual, Measure::residual,
                                         Measure::largest_change, Measure::summed_change};

inline const char* name_of(Schedule schedule) {
  constexpr std::array names{"plain", "tiled", "tiled_norec", "async", "async_tiled"};
  return names.at(static_cast<std::size_t>(schedule));
}

inline const char* name_of(Measure measure) {
  constexpr std::array names{"relative_residual", "residual", "largest_change", "summed_change"};
  return names.at(static_cast<std::size_t>(measure));
}

}  // namespace millrace::test::solvers
