autotune_folder(init USES problem SOURCES
  arguments.cpp code.cpp draft.cpp draft_spec.cpp expressions.cpp host_launch.cpp knobs.cpp launch.cpp
  parsed_source.cpp preprocess.cpp sizes.cpp)
