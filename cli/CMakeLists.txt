add_executable(autotune_cli)
autotune_unit(autotune_cli cli completion.cpp main.cpp)
autotune_embed(autotune_cli completion_files
  ${CMAKE_CURRENT_SOURCE_DIR}/shells/autotune.bash ${CMAKE_CURRENT_SOURCE_DIR}/shells/autotune.zsh)
set_target_properties(autotune_cli PROPERTIES OUTPUT_NAME autotune)
target_link_libraries(autotune_cli PRIVATE autotune_commands)
add_dependencies(autotune_cli autotune_worker)
