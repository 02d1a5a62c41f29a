autotune_folder(compile USES source SOURCES
  advice.cpp batch.cpp batch_compiler.cpp binary.cpp compiler.cpp compiler_output.cpp cubin.cpp freshness.cpp
  nvcc.cpp nvrtc.cpp precompiled.cpp ptx.cpp run.cpp service.cpp)
