add_executable(autotune_worker)
autotune_unit(autotune_worker worker
  advice.cpp arena.cpp buffers.cpp comparison.cpp gpu_service.cpp locals.cpp main.cpp meter.cpp nvml.cpp prober.cpp
  sibling.cpp)
set_target_properties(autotune_worker PROPERTIES OUTPUT_NAME autotune-worker)
target_link_libraries(autotune_worker PRIVATE autotune_measure)
