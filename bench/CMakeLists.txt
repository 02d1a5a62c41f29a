find_package(benchmark REQUIRED)

add_executable(autotune_bench)
autotune_unit(autotune_bench bench host.cpp)
target_link_libraries(autotune_bench PRIVATE autotune_tune benchmark::benchmark_main)

add_executable(autotune_launch_bench launch.cpp launch_with_maps.cpp)
target_link_libraries(autotune_launch_bench PRIVATE autotune autotune_tune)

add_library(autotune_raw_launch MODULE raw_launch.cpp)
target_link_libraries(autotune_raw_launch PRIVATE autotune_settings)

add_executable(autotune_server_bench server.cpp)
target_link_libraries(autotune_server_bench PRIVATE autotune autotune_compile)

add_executable(autotune_fault_bench)
autotune_unit(autotune_fault_bench fault_bench faults/disk.cpp faults/kills.cpp faults/main.cpp)
target_link_libraries(autotune_fault_bench PRIVATE autotune_tune ${AUTOTUNE_SQLITE})
add_dependencies(autotune_fault_bench autotune_worker)
add_test(NAME faults.kills COMMAND autotune_fault_bench kills 16 150 1)
add_test(NAME faults.disk COMMAND autotune_fault_bench disk ${PROJECT_SOURCE_DIR}/tests/fixtures/format-1/axpy.toml 40 1)
set_tests_properties(faults.disk PROPERTIES LABELS slow ENVIRONMENT AUTOTUNE_DRIVER=$<TARGET_FILE:autotune_stand_in>)
set_tests_properties(faults.kills faults.disk PROPERTIES TIMEOUT 300)
