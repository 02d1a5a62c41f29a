add_library(autotune_base STATIC boost_json.cpp)
autotune_unit(autotune_base base environment.cpp files.cpp fork.cpp text.cpp write_file.cpp)
target_link_libraries(autotune_base PUBLIC autotune_settings)
