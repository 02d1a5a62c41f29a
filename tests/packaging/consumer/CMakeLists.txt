# A user's project, in LANGUAGE alone. It fetches autotune from URL if that is set, and else finds it installed.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES ${LANGUAGE})
set(CMAKE_CXX_STANDARD 14)  # The target must raise this.

function(describe_settings result)
  get_directory_property(text COMPILE_OPTIONS)
  foreach(name BUILD_TYPE CXX_STANDARD C_FLAGS C_FLAGS_RELEASE POSITION_INDEPENDENT_CODE RUNTIME_OUTPUT_DIRECTORY
      LIBRARY_OUTPUT_DIRECTORY EXPORT_COMPILE_COMMANDS INSTALL_LIBDIR)
    string(APPEND text " ${name}=${CMAKE_${name}}")
  endforeach()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

describe_settings(before)
if(URL)
  include(FetchContent)
  FetchContent_Declare(autotune GIT_REPOSITORY ${URL} GIT_TAG ${TAG})
  FetchContent_MakeAvailable(autotune)
else()
  find_package(autotune 0.1 REQUIRED)
endif()
describe_settings(after)
if(NOT before STREQUAL after OR TARGET autotune_stand_in)
  message(FATAL_ERROR "autotune added its tests, or changed\n${before}\nto\n${after}")
endif()

add_executable(consumer $<IF:$<STREQUAL:${LANGUAGE},C>,main.c,main.cpp>)
target_link_libraries(consumer PRIVATE autotune::autotune ${CMAKE_DL_LIBS})
