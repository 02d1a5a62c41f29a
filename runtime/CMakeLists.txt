# The Python extension takes the same objects, so that it needs no other library.
add_library(autotune_runtime OBJECT)
autotune_unit(autotune_runtime runtime
  api.cpp background.cpp c_api.cpp cache_writer.cpp callback.cpp chains.cpp context.cpp conversions.cpp dispatcher.cpp
  family.cpp footprints.cpp foreground.cpp inspection.cpp jobs.cpp lane.cpp launcher.cpp memory_share.cpp misses.cpp
  modules.cpp plain_function.cpp sequence.cpp services.cpp signature.cpp signature_structs.cpp signature_views.cpp
  snapshot.cpp stream_workspace.cpp tuning.cpp variant.cpp)
target_link_libraries(autotune_runtime PRIVATE autotune_tune autotune_sketch)

add_library(autotune SHARED)
add_library(autotune::autotune ALIAS autotune)
target_link_libraries(autotune PRIVATE autotune_runtime)
target_include_directories(autotune INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(autotune PRIVATE LINKER:--version-script=${exports} ${AUTOTUNE_NO_UNDEFINED})
set_target_properties(autotune PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports} DEFINE_SYMBOL "")
add_dependencies(autotune autotune_worker)
