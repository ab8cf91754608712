#pragma once

/// \file
/// Windows, executors and the chunked loops.

#include <millrace/core/direction.hpp>
#include <millrace/core/error.hpp>
#include <millrace/pipeline/parallel_for.hpp>
#include <millrace/pipeline/parallel_reduce.hpp>
#include <millrace/pipeline/plan_for.hpp>
#include <millrace/pipeline/window.hpp>
#include <millrace/runtime/executor.hpp>
