autotune_folder(formats USES archive problem SOURCES
  destination.cpp load.cpp manifest.cpp npy.cpp t1_spec.cpp toml_arguments.cpp toml_shape.cpp toml_spec.cpp
  toml_texture.cpp)
file(GLOB bundled CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels-src/*)
autotune_embed(autotune_formats bundled_files ${bundled})
