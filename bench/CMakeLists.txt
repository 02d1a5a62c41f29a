find_package(benchmark REQUIRED)

add_executable(autotune_bench)
autotune_unit(autotune_bench bench host.cpp)
target_link_libraries(autotune_bench PRIVATE autotune_tuner benchmark::benchmark_main)

add_executable(autotune_launch_bench launch.cpp)
target_link_libraries(autotune_launch_bench PRIVATE autotune autotune_tuner)
