target_sources(millrace_host PRIVATE
  dual_views.cpp enter_exit.cpp map_operation.cpp query.cpp scoped.cpp unmapping.cpp update.cpp
  variable_tracking.cpp
  copy/async_transfers.cpp copy/copy_list.cpp copy/struct_snapshot.cpp copy/transfer_plan.cpp
  flatten/flatten.cpp flatten/labels.cpp flatten/structs.cpp flatten/twins.cpp
  pointers/attach.cpp pointers/length_detection.cpp pointers/pointer_index.cpp
  pointers/unlisted_pointers.cpp
  table/block_map.cpp table/coverage.cpp table/dense_index.cpp table/mapped_block.cpp
  table/pending_writeback.cpp table/present_table.cpp table/resolve.cpp table/transaction.cpp)
