autotune_folder(sketch USES formats parse SOURCES completion.cpp lengths.cpp pattern.cpp saved_spec.cpp sketch.cpp)
