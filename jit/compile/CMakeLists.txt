autotune_folder(compile USES source SOURCES
  advice.cpp batch.cpp binary.cpp compiler.cpp compiler_output.cpp cubin.cpp nvrtc.cpp precompiled.cpp service.cpp)
