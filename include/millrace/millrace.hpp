#pragma once

/// \file
/// Executors, mappers and regions, windows and the chunked loops.

#include <millrace/core/direction.hpp>
#include <millrace/core/error.hpp>
#include <millrace/mapping/data_region.hpp>
#include <millrace/mapping/on_device.hpp>
#include <millrace/mapping/unscoped.hpp>
#include <millrace/pipeline/mapped.hpp>
#include <millrace/pipeline/parallel_for.hpp>
#include <millrace/pipeline/parallel_reduce.hpp>
#include <millrace/pipeline/plan_for.hpp>
#include <millrace/pipeline/window.hpp>
#include <millrace/runtime/executor.hpp>
#include <millrace/runtime/report.hpp>
