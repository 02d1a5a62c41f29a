add_executable(autotune_cli)
autotune_unit(autotune_cli cli
  command.cpp compile.cpp doctor.cpp explain.cpp kernels.cpp main.cpp replay.cpp space.cpp terminal.cpp trials.cpp tune.cpp
  warm.cpp)
autotune_unit(autotune_cli cli cache.cpp cache_list.cpp cache_transfer.cpp)
set_target_properties(autotune_cli PROPERTIES OUTPUT_NAME autotune)
target_link_libraries(autotune_cli PRIVATE autotune_tuner Boost::program_options)
add_dependencies(autotune_cli autotune_worker)
