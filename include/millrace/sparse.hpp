#pragma once

/// \file
/// Relaxation and conjugate gradients on `KokkosSparse::CrsMatrix`. Link `millrace::sparse`.

#include <millrace/solvers/sparse/cg.hpp>
#include <millrace/solvers/sparse/multigrid_preconditioner.hpp>
#include <millrace/solvers/sparse/preconditioner.hpp>
#include <millrace/solvers/sparse/solver.hpp>
