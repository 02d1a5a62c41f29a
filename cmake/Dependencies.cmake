# Every dependency is header-only or linked statically, so what is built runs on a machine that has none of them.
find_package(Threads REQUIRED)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS program_options)
find_package(fmt REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_path(AUTOTUNE_TOML_INCLUDE toml++/toml.h REQUIRED)
find_path(AUTOTUNE_CEREAL_INCLUDE cereal/cereal.hpp REQUIRED)
find_library(AUTOTUNE_SQLITE NAMES libsqlite3.a sqlite3 REQUIRED)
find_library(AUTOTUNE_XXHASH NAMES libxxhash.a xxhash REQUIRED)
find_library(AUTOTUNE_ZSTD NAMES libzstd.a zstd REQUIRED)
find_library(AUTOTUNE_ZLIB NAMES libz.a z REQUIRED)

# Only declarations are taken from CUDA. The first hints are where scripts/setup puts NVIDIA's wheels.
set(wheels ${PROJECT_SOURCE_DIR}/build/nvidia)
foreach(header cuda nvrtc)
  find_path(AUTOTUNE_${header}_INCLUDE ${header}.h REQUIRED
    HINTS ${wheels}/cu13 ${wheels}/cuda_runtime ${wheels}/cuda_nvrtc ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH
    PATHS /usr/local/cuda /opt/cuda
    PATH_SUFFIXES include)
endforeach()
