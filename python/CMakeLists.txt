find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# The wheel apache-tvm-ffi carries dlpack.h. Debian's own is too old to have the C exchange interface.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import importlib.util as u; print(u.find_spec('tvm_ffi').origin)"
  OUTPUT_VARIABLE tvm_ffi COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET tvm_ffi PARENT_PATH tvm_ffi)

# The extension sees the public headers and nothing else of the project.
nanobind_add_module(autotune_python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN autotune)
autotune_unit(autotune_python python arguments.cpp arrays.cpp frameworks.cpp module.cpp objects.cpp)
target_include_directories(autotune_python SYSTEM PRIVATE ${tvm_ffi}/include)
target_link_libraries(autotune_python PRIVATE autotune::autotune)
target_compile_definitions(autotune_python PRIVATE AUTOTUNE_VERSION="${PROJECT_VERSION}")
target_compile_options(autotune_python PRIVATE -Wall -Wextra -Wshadow $<$<BOOL:${AUTOTUNE_WERROR}>:-Werror>)
set_target_properties(autotune_python PROPERTIES OUTPUT_NAME _core INSTALL_RPATH $ORIGIN)

# All in one folder: the library looks for the worker beside itself, and for NVIDIA's wheels one level up.
if(SKBUILD)
  set_property(TARGET autotune PROPERTY VERSION)  # A wheel holds no links, so the file's name is the SONAME.
  install(TARGETS autotune_python autotune autotune_cli autotune_worker
    RUNTIME DESTINATION autotune
    LIBRARY DESTINATION autotune NAMELINK_SKIP)
endif()
