cmake_minimum_required(VERSION 3.25)
set(parent_has_cxx ${CMAKE_CXX_COMPILER_LOADED})
project(autotune VERSION 0.1.0 DESCRIPTION "CUDA kernel autotuner and JIT compiler" LANGUAGES C CXX)

option(AUTOTUNE_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(AUTOTUNE_PYTHON "Build the Python extension; pip turns this on" OFF)
option(AUTOTUNE_WERROR "Treat warnings as errors" OFF)
option(AUTOTUNE_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
set(AUTOTUNE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# The library looks for its worker in ../bin, so a folder for each configuration goes above the two.
get_property(multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
set(outputs ${PROJECT_BINARY_DIR})
if(multi_config)
  string(APPEND outputs /$<CONFIG>)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${outputs}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${outputs}/lib)

# Both of these would show in a parent project.
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
if(PROJECT_IS_TOP_LEVEL OR AUTOTUNE_INSTALL)
  include(GNUInstallDirs)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# A folder may include only from itself and from those before it, which scripts/lint checks.
set(folders
  base cache cache/archive jit/cuda jit/source jit/compile
  tuner/expr tuner/problem tuner/formats tuner/parse tuner/sketch tuner/search tuner/measure tuner/select
  tuner/results tuner/check tuner/tune tuner/fleet worker runtime cli/init cli/commands cli)
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()
if(AUTOTUNE_PYTHON OR (AUTOTUNE_TESTS AND NOT AUTOTUNE_SANITIZE))
  add_subdirectory(python)
endif()

if(AUTOTUNE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  if(NOT AUTOTUNE_SANITIZE)
    add_subdirectory(examples)
    add_subdirectory(tests/cluster)
    add_subdirectory(tests/report)
    add_subdirectory(tests/manual)
    add_subdirectory(tests/nvcc)
  endif()
endif()

# CMake refuses a C++ feature in a project that has only C.
if(parent_has_cxx)
  target_compile_features(autotune INTERFACE $<BUILD_INTERFACE:cxx_std_17>)
endif()

# A wheel has a layout of its own.
if(AUTOTUNE_INSTALL AND NOT SKBUILD)
  include(cmake/Install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Packages.cmake)
    if(AUTOTUNE_TESTS AND NOT AUTOTUNE_SANITIZE)
      add_subdirectory(tests/packaging)
    endif()
  endif()
endif()
