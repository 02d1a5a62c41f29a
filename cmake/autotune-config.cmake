include("${CMAKE_CURRENT_LIST_DIR}/autotune-targets.cmake")

# CMake refuses a C++ feature in a project that has only C.
if(CMAKE_CXX_COMPILER_LOADED)
  set_property(TARGET autotune::autotune PROPERTY INTERFACE_COMPILE_FEATURES cxx_std_17)
endif()
