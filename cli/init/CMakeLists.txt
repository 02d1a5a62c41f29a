autotune_folder(init USES problem SOURCES
  arguments.cpp draft.cpp host.cpp knobs.cpp launch.cpp outline.cpp plan.cpp preprocess.cpp sizes.cpp tokens.cpp
  translate.cpp)
