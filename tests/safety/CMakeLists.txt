# Tests that a launch runs only what was checked. The program can be moved as autotune_library_tests can.
add_executable(autotune_safety_tests)
autotune_unit(autotune_safety_tests safety_tests
  ../library/fixture.cpp fixture.cpp generator.cpp plant.cpp
  arguments_test.cpp builder_test.cpp comparison_test.cpp dispatch_test.cpp evidence_test.cpp guards_test.cpp misses_test.cpp
  meters_test.cpp property_test.cpp reach_test.cpp retuning_test.cpp steps_test.cpp widening_test.cpp)
file(GLOB kernels CONFIGURE_DEPENDS kernels/*)
autotune_embed(autotune_safety_tests safety_kernel_files ${kernels} ${PROJECT_SOURCE_DIR}/tests/support/planted.cuh
  ${PROJECT_SOURCE_DIR}/tests/support/twins.cuh ${PROJECT_SOURCE_DIR}/tests/support/twins_gpu.cuh)
# The generated file needs its function declared, and base/embedded.hpp declares only the product's.
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/safety_kernel_files.cpp PROPERTIES
  COMPILE_OPTIONS "-include;${CMAKE_CURRENT_SOURCE_DIR}/kernel_files.hpp")
target_link_libraries(autotune_safety_tests PRIVATE autotune::autotune autotune_harness GTest::gtest_main)
set_target_properties(autotune_safety_tests PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
add_dependencies(autotune_safety_tests autotune_cli autotune_stand_in)
gtest_discover_tests(autotune_safety_tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600)
