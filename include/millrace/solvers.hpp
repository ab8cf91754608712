#pragma once

/// \file
/// Time-tiled stencils and relaxation on grids, and the driver that runs them to a tolerance.

#include <millrace/solvers/driver.hpp>
#include <millrace/solvers/grid/relaxation.hpp>
#include <millrace/solvers/grid/solver.hpp>
#include <millrace/solvers/predictor.hpp>
