autotune_folder(search USES problem ALONE gaussian_process.cpp SOURCES
  features.cpp group.cpp guided.cpp scheduler.cpp space.cpp strategy.cpp sweeps.cpp time_model.cpp)
target_link_libraries(autotune_search PRIVATE Eigen3::Eigen)
if(AUTOTUNE_SANITIZE MATCHES "address")  # Unoptimised and instrumented, Eigen makes the search's tests take minutes.
  set_source_files_properties(gaussian_process.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
endif()
