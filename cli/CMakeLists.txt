add_executable(autotune_cli)
autotune_unit(autotune_cli cli
  cache.cpp cache_list.cpp cache_transfer.cpp command.cpp compile.cpp completion.cpp doctor.cpp explain.cpp init.cpp
  guards.cpp kernels.cpp main.cpp output.cpp replay.cpp report.cpp space.cpp terminal.cpp trials.cpp tune.cpp verify.cpp
  warm.cpp)
autotune_embed(autotune_cli completion_files
  ${CMAKE_CURRENT_SOURCE_DIR}/shells/autotune.bash ${CMAKE_CURRENT_SOURCE_DIR}/shells/autotune.zsh)
set_target_properties(autotune_cli PROPERTIES OUTPUT_NAME autotune)
target_link_libraries(autotune_cli PRIVATE autotune_tuner Boost::program_options)
add_dependencies(autotune_cli autotune_worker)
