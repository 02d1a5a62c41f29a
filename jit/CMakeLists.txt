add_library(autotune_jit STATIC)
autotune_unit(autotune_jit jit
  binary.cpp compiler.cpp compiler_output.cpp device.cpp diagnosis.cpp driver.cpp limits.cpp module.cpp recipe.cpp
  shared_library.cpp sources.cpp stored.cpp target.cpp texture.cpp toolkit.cpp)
autotune_unit(autotune_jit translation
  advice.cpp classifier.cpp constants.cpp declarations.cpp device_code.cpp edits.cpp fragments.cpp headers.cpp
  includes.cpp nvrtc.cpp outline.cpp overloads.cpp precompiled.cpp standard_library.cpp translation.cpp)
target_link_libraries(autotune_jit PUBLIC autotune_cache)
