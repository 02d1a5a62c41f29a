autotune_folder(search USES problem ALONE model.cpp SOURCES
  features.cpp group.cpp guided.cpp outlook.cpp space.cpp strategy.cpp sweeps.cpp)
target_link_libraries(autotune_search PRIVATE Eigen3::Eigen)
if(AUTOTUNE_SANITIZE MATCHES "address")  # Unoptimised and instrumented, Eigen makes the search's tests take minutes.
  set_source_files_properties(model.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
endif()
