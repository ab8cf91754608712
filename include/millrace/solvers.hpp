#pragma once

/// \file
/// Time-tiled stencils, relaxation and multigrid on grids, and the driver that runs them to a
/// tolerance.

#include <millrace/solvers/cg.hpp>
#include <millrace/solvers/driver.hpp>
#include <millrace/solvers/grid/multigrid.hpp>
#include <millrace/solvers/grid/multigrid_preconditioner.hpp>
#include <millrace/solvers/grid/relaxation.hpp>
#include <millrace/solvers/grid/solver.hpp>
#include <millrace/solvers/predictor.hpp>
