autotune_folder(init USES problem results SOURCES
  arguments.cpp bounds.cpp build_flags.cpp code.cpp draft.cpp draft_spec.cpp expressions.cpp host_launch.cpp knobs.cpp launch.cpp
  parsed_source.cpp preprocess.cpp sizes.cpp structs.cpp)
target_link_libraries(autotune_init PRIVATE Boost::program_options)
