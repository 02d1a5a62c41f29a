autotune_folder(init USES parse results SOURCES
  arguments.cpp bounds.cpp build_flags.cpp draft.cpp draft_spec.cpp expressions.cpp host_launch.cpp knobs.cpp launch.cpp
  sizes.cpp structs.cpp)
target_link_libraries(autotune_init PRIVATE Boost::program_options)
