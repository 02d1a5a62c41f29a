autotune_folder(source USES cache cuda SOURCES
  classifier.cpp conditions.cpp declarations.cpp device_code.cpp edits.cpp footprint.cpp fragments.cpp headers.cpp
  host_macros.cpp host_only.cpp includes.cpp kernel_parts.cpp macros.cpp options.cpp outline.cpp overloads.cpp parameters.cpp
  preprocessor.cpp recipe.cpp simplification.cpp sources.cpp standard_library.cpp tokens.cpp translation.cpp)

# nvcc uses GCC, whichever compiler builds this project.
find_program(AUTOTUNE_HOST_COMPILER NAMES g++ ${CMAKE_CXX_COMPILER} DOC "The compiler whose macros sources get")
set(macros always stdint float errno posix param)
list(TRANSFORM macros PREPEND ${CMAKE_CURRENT_BINARY_DIR}/macros/)
add_custom_command(OUTPUT ${macros}
  COMMAND ${CMAKE_COMMAND} -DCOMPILER=${AUTOTUNE_HOST_COMPILER} -DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/macros
    -P ${PROJECT_SOURCE_DIR}/cmake/HostMacros.cmake
  DEPENDS ${PROJECT_SOURCE_DIR}/cmake/HostMacros.cmake
  VERBATIM)
autotune_embed(autotune_source supplied_files ${macros}
  ${CMAKE_CURRENT_SOURCE_DIR}/supplied/built_ins.cuh ${CMAKE_CURRENT_SOURCE_DIR}/supplied/pytorch.cuh)
