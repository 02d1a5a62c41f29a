autotune_folder(compile USES source SOURCES
  advice.cpp binary.cpp compiler.cpp compiler_output.cpp nvrtc.cpp precompiled.cpp service.cpp)
