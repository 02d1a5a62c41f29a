find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(support)

# Runs from any folder that has autotune and autotune-worker beside it, and the stand-in in ../lib.
add_executable(autotune_gpu_tests)
autotune_unit(autotune_gpu_tests gpu_tests
  gpu/arguments_test.cpp gpu/driver_test.cpp gpu/features_test.cpp gpu/limits_test.cpp gpu/plans_test.cpp
  gpu/verification_test.cpp)
target_link_libraries(autotune_gpu_tests PRIVATE autotune_measure)

add_executable(autotune_cli_tests)
autotune_unit(autotune_cli_tests cli_tests
  cli/bad_input_test.cpp cli/cache_commands_test.cpp cli/caching_test.cpp cli/commands_test.cpp
  cli/environment_test.cpp cli/explain_test.cpp cli/formats_test.cpp cli/kernels_test.cpp cli/replay_test.cpp
  cli/sharing_test.cpp cli/t1_test.cpp cli/tuning_test.cpp cli/turns_test.cpp cli/warm_test.cpp cli/workers_test.cpp)
autotune_unit(autotune_cli_tests cli_tests cli/accidents_test.cpp cli/builder_test.cpp cli/completion_test.cpp
  cli/init_project_test.cpp cli/init_test.cpp cli/nvcc_test.cpp cli/real_sources_test.cpp
  cli/keep_test.cpp cli/log_test.cpp cli/machines_test.cpp cli/speed_test.cpp cli/verify_test.cpp
  cli/compare_test.cpp cli/objectives_test.cpp)
target_link_libraries(autotune_cli_tests PRIVATE autotune_formats autotune_measure)
target_compile_definitions(autotune_cli_tests PRIVATE AUTOTUNE_WORKLOADS="${PROJECT_SOURCE_DIR}/bench/workloads"
  AUTOTUNE_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")

# It can be moved as autotune_gpu_tests can, with the shared library in ../lib too.
add_executable(autotune_library_tests)
autotune_unit(autotune_library_tests library_tests
  library/allocations.cpp library/c_api_test.cpp library/contexts_test.cpp library/dispatch_test.cpp
  library/failures_test.cpp library/features_test.cpp
  library/fixture.cpp library/launch_test.cpp library/log_test.cpp library/modes_test.cpp library/snapshot_test.cpp)
target_link_libraries(autotune_library_tests PRIVATE autotune::autotune)
set_target_properties(autotune_library_tests PROPERTIES BUILD_RPATH_USE_ORIGIN ON)

foreach(program autotune_gpu_tests autotune_cli_tests autotune_library_tests)
  target_link_libraries(${program} PRIVATE autotune_harness GTest::gtest_main)
  add_dependencies(${program} autotune_stand_in)
  # scripts/sanitize runs only the library's tests of threads under ThreadSanitizer, and they do not use the command.
  if(NOT (AUTOTUNE_SANITIZE STREQUAL "thread" AND program STREQUAL "autotune_library_tests"))
    add_dependencies(${program} autotune_cli)
  endif()
  gtest_discover_tests(${program} NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600)
endforeach()

add_subdirectory(hosts)
add_subdirectory(safety)
include(unit.cmake OPTIONAL)
if(AUTOTUNE_SANITIZE MATCHES "fuzzer")
  add_subdirectory(fuzz)
endif()
