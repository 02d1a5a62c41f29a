autotune_folder(formats USES archive problem ALONE toml.cpp SOURCES
  destination.cpp load.cpp manifest.cpp npy.cpp own_spec.cpp t1_spec.cpp toml_shape.cpp)
file(GLOB bundled CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels-src/*)
autotune_embed(autotune_formats bundled_files ${bundled})
