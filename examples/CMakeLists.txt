# Builds alone against an installed autotune: cmake -S examples -B out -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
project(autotune_examples LANGUAGES C CXX)
enable_testing()

set(needed "")
if(PROJECT_IS_TOP_LEVEL)
  find_package(autotune REQUIRED)
  set(needed REQUIRED)
endif()

# FindCUDAToolkit wants nvcc, which NVIDIA's wheels lack. Where you have it, link CUDA::cudart_static instead.
find_path(cudart_include cuda_runtime_api.h ${needed} NO_CACHE PATH_SUFFIXES include
  HINTS ${AUTOTUNE_cuda_INCLUDE} ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda /opt/cuda)
find_path(crt_include crt/host_config.h ${needed} NO_CACHE
  HINTS ${cudart_include} ${cudart_include}/../../cuda_nvcc/include)
find_library(cudart NAMES cudart_static libcudart.so.12 NAMES_PER_DIR ${needed} NO_CACHE
  HINTS ${cudart_include}/../lib64 ${cudart_include}/../lib)
if(NOT (cudart_include AND crt_include AND cudart))
  message(WARNING "The examples are left out, since the CUDA runtime was not found")
  return()
endif()
find_package(Threads REQUIRED)

foreach(source axpy.cpp deployed.cpp graph.cpp plain_c.c)
  cmake_path(GET source STEM name)
  set(example example_${name})
  add_executable(${example} ${source})
  target_include_directories(${example} SYSTEM PRIVATE ${cudart_include} ${crt_include})
  target_compile_options(${example} PRIVATE -Wall -Wextra $<$<BOOL:${AUTOTUNE_WERROR}>:-Werror>)
  target_link_libraries(${example} PRIVATE autotune::autotune ${cudart} Threads::Threads ${CMAKE_DL_LIBS} rt)
  add_test(NAME Examples.${name} COMMAND ${example})
  set_tests_properties(Examples.${name} PROPERTIES
    SKIP_RETURN_CODE 77 TIMEOUT 300 ENVIRONMENT AUTOTUNE_CACHE=${PROJECT_BINARY_DIR}/${name}.db)
endforeach()

if(TARGET autotune_cli)
  add_test(NAME Examples.warm_and_ship
    COMMAND ${PROJECT_SOURCE_DIR}/warm_and_ship.sh $<TARGET_FILE:autotune_cli> $<TARGET_FILE:example_deployed>)
  set_tests_properties(Examples.warm_and_ship PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endif()

# The programs read the kernel from their own folder.
add_custom_target(example_files
  COMMAND ${CMAKE_COMMAND} -E make_directory $<TARGET_FILE_DIR:example_axpy>
  COMMAND ${CMAKE_COMMAND} -E copy_if_different axpy.toml axpy.cu $<TARGET_FILE_DIR:example_axpy>
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} VERBATIM)
add_dependencies(example_axpy example_files)
add_dependencies(example_deployed example_files)
add_dependencies(example_graph example_files)
