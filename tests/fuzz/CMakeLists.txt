# Built by scripts/fuzz.
add_executable(autotune_fuzz main.cpp)
foreach(readers expr problem formats results fuzz)
  target_compile_options(autotune_${readers} PRIVATE -O1)
  set_target_properties(autotune_${readers} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endforeach()
target_link_options(autotune_fuzz PRIVATE -fsanitize=fuzzer)
target_link_libraries(autotune_fuzz PRIVATE autotune_results)
