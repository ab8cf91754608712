// Prints the result of millrace-heat to standard output, as text or as JSON.
#pragma once

#include "heat/time_loop.hpp"

namespace millrace::heat {

void print_report(const Settings& settings, const Plate& plate, const RunSummary& summary,
                  double mean);

}  // namespace millrace::heat
