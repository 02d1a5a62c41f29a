autotune_folder(sketch USES formats parse SOURCES completion.cpp floors.cpp lengths.cpp pattern.cpp saved_spec.cpp sketch.cpp)
