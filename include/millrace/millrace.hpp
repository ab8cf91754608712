#pragma once

/// \file
/// The main header: Views, executors, data regions and mappers, windows, chunked loops and chains.

#include <millrace/core/direction.hpp>
#include <millrace/core/error.hpp>
#include <millrace/loops/algorithms.hpp>
#include <millrace/loops/call.hpp>
#include <millrace/loops/chain.hpp>
#include <millrace/loops/chunks.hpp>
#include <millrace/loops/crs_rows.hpp>
#include <millrace/loops/mapped.hpp>
#include <millrace/loops/only.hpp>
#include <millrace/loops/parallel_for.hpp>
#include <millrace/loops/parallel_reduce.hpp>
#include <millrace/loops/parallel_scan.hpp>
#include <millrace/loops/plan_for.hpp>
#include <millrace/loops/subview.hpp>
#include <millrace/loops/unshared.hpp>
#include <millrace/loops/window.hpp>
#include <millrace/mapping/data_region.hpp>
#include <millrace/mapping/on_device.hpp>
#include <millrace/mapping/unscoped.hpp>
#include <millrace/runtime/executor.hpp>
#include <millrace/runtime/host_memory.hpp>
#include <millrace/runtime/report.hpp>
#include <millrace/views/mapper.hpp>
#include <millrace/views/resize.hpp>
