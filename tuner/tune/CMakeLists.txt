autotune_folder(tune USES check results SOURCES
  checkup.cpp compile_ahead.cpp conclusion.cpp contest.cpp energy.cpp finals.cpp pipeline.cpp recheck.cpp run_trials.cpp
  search_setup.cpp shapes.cpp tuner.cpp tuning.cpp verification.cpp)
