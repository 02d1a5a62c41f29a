find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

# The wheel apache-tvm-ffi carries dlpack.h. Debian's own is too old to have the C exchange interface.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(*sys.path, sep=';', end='')" OUTPUT_VARIABLE packages)
find_path(dlpack_include dlpack/dlpack.h NO_CACHE REQUIRED NO_DEFAULT_PATH
  PATHS ${packages} ${PROJECT_SOURCE_DIR}/build/dlpack PATH_SUFFIXES tvm_ffi/include)

# The extension sees the public headers and nothing else of the project, and has the library inside it.
add_library(autotune_python MODULE)
autotune_unit(autotune_python python
  arguments.cpp arrays.cpp conversions.cpp frameworks.cpp kernel.cpp launch.cpp module.cpp objects.cpp session.cpp)
target_include_directories(autotune_python SYSTEM PRIVATE ${dlpack_include})
target_link_libraries(autotune_python PRIVATE autotune_runtime autotune_settings Python::Module)
target_compile_definitions(autotune_python PRIVATE Py_LIMITED_API=0x030B0000)
target_compile_options(autotune_python PRIVATE -fno-plt)
target_link_options(autotune_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(autotune_python PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so)

# All in one folder: the library looks for the worker beside itself, and for NVIDIA's wheels one level up.
if(SKBUILD)
  install(TARGETS autotune_python autotune_cli autotune_worker RUNTIME DESTINATION autotune LIBRARY DESTINATION autotune)
endif()
