add_library(autotune_jit STATIC)
autotune_unit(autotune_jit jit
  binary.cpp compiler.cpp compiler_output.cpp device.cpp diagnosis.cpp driver.cpp limits.cpp module.cpp recipe.cpp
  shared_library.cpp sources.cpp stored.cpp target.cpp texture.cpp toolkit.cpp)
autotune_unit(autotune_jit translation
  classifier.cpp device_code.cpp libraries.cpp nvrtc.cpp outline.cpp precompiled.cpp translation.cpp)
target_link_libraries(autotune_jit PUBLIC autotune_cache)
