autotune_folder(search USES problem ALONE gaussian_process.cpp SOURCES
  candidates.cpp cost_model.cpp features.cpp group.cpp guided.cpp prospects.cpp scheduler.cpp space.cpp speed_model.cpp
  stopping.cpp strategy.cpp sweeps.cpp twins.cpp)
target_link_libraries(autotune_search PRIVATE Eigen3::Eigen)
if(AUTOTUNE_SANITIZE MATCHES "address")  # Unoptimised and instrumented, Eigen makes the search's tests take minutes.
  set_source_files_properties(gaussian_process.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
endif()
