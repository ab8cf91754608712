#pragma once

#include "heat/course.hpp"

namespace millrace::heat {

/// Prints the result to standard output, for people or as JSON.
void print_report(const Settings& settings, const Plate& plate, const Course& course, double mean);

}  // namespace millrace::heat
