target_sources(millrace_host PRIVATE
  access/access_pattern.cpp access/alias_group.cpp access/stage.cpp access/transfer_sets.cpp
  access/uniform_scratch.cpp access/window_clauses.cpp access/window_visitors.cpp
  fused/loop_recorder.cpp fused/pass_checks.cpp fused/pass_executor.cpp fused/pass_runner.cpp
  fused/unseen_kernels.cpp
  fused/footprint/footprint_survey.cpp fused/footprint/loop_footprint.cpp
  fused/footprint/observed_slices.cpp fused/footprint/view_footprint.cpp
  fused/plan/page_ring.cpp fused/plan/pass_accesses.cpp fused/plan/pass_planner.cpp
  fused/plan/pass_schedule.cpp
  nested/nested_chunk.cpp nested/nested_planner.cpp
  paged/captured_integers.cpp paged/footprint.cpp paged/paged_loop.cpp paged/paged_steps.cpp paged/paged_sweep.cpp
  paged/pointer_probe.cpp paged/redirected_loop.cpp
  plan/buffer_layout.cpp plan/cache_planner.cpp plan/plan_cache.cpp plan/plan_summary.cpp
  plan/planner.cpp plan/split_axes.cpp plan/stage_schedule.cpp
  run/access_errors.cpp run/cache_blocked.cpp run/cached_scratch.cpp run/deferred_upload.cpp
  run/in_place.cpp run/job.cpp run/plan_runner.cpp run/slot.cpp run/step_bindings.cpp
  run/step_pipeline.cpp run/write_checksums.cpp)
