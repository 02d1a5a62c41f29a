# Tests that the library does its host no harm. The program can be moved as autotune_library_tests can.
add_executable(autotune_hosts_tests per_thread_test.cpp)
autotune_unit(autotune_hosts_tests hosts_tests
  ../library/fixture.cpp background_test.cpp cache_test.cpp fork_test.cpp gpus_test.cpp)
set_source_files_properties(per_thread_test.cpp PROPERTIES
  COMPILE_DEFINITIONS CUDA_API_PER_THREAD_DEFAULT_STREAM SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(autotune_hosts_tests PRIVATE autotune::autotune autotune_harness GTest::gtest_main)
set_target_properties(autotune_hosts_tests PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
add_dependencies(autotune_hosts_tests autotune_cli autotune_stand_in)
gtest_discover_tests(autotune_hosts_tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600)
