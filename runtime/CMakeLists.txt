add_library(autotune SHARED)
add_library(autotune::autotune ALIAS autotune)
autotune_unit(autotune runtime
  api.cpp background.cpp c_api.cpp cache_writer.cpp chains.cpp context.cpp dispatcher.cpp footprints.cpp jobs.cpp lane.cpp
  launcher.cpp memory_share.cpp misses.cpp modules.cpp plain_function.cpp sequence.cpp services.cpp signature.cpp
  signature_structs.cpp signature_views.cpp snapshot.cpp stream_workspace.cpp tuning.cpp variant.cpp)
target_link_libraries(autotune PRIVATE autotune_tune)
target_include_directories(autotune INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(autotune PRIVATE LINKER:--version-script=${exports} ${AUTOTUNE_NO_UNDEFINED})
set_target_properties(autotune PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports} DEFINE_SYMBOL "")
add_dependencies(autotune autotune_worker)
