#pragma once

/// \file
/// The main header: executors, data regions and mappers, windows, chunked loops and chains.

#include <millrace/core/direction.hpp>
#include <millrace/core/error.hpp>
#include <millrace/mapping/data_region.hpp>
#include <millrace/mapping/on_device.hpp>
#include <millrace/mapping/unscoped.hpp>
#include <millrace/pipeline/algorithms.hpp>
#include <millrace/pipeline/call.hpp>
#include <millrace/pipeline/chain.hpp>
#include <millrace/pipeline/chunks.hpp>
#include <millrace/pipeline/crs_rows.hpp>
#include <millrace/pipeline/mapped.hpp>
#include <millrace/pipeline/only.hpp>
#include <millrace/pipeline/parallel_for.hpp>
#include <millrace/pipeline/parallel_reduce.hpp>
#include <millrace/pipeline/parallel_scan.hpp>
#include <millrace/pipeline/plan_for.hpp>
#include <millrace/pipeline/subview.hpp>
#include <millrace/pipeline/unshared.hpp>
#include <millrace/pipeline/window.hpp>
#include <millrace/runtime/executor.hpp>
#include <millrace/runtime/host_memory.hpp>
#include <millrace/runtime/report.hpp>
