autotune_folder(tune USES check results SOURCES
  checkup.cpp conclusion.cpp finals.cpp run_trials.cpp pipeline.cpp recheck.cpp compile_ahead.cpp search_setup.cpp tuner.cpp tuning.cpp
  verification.cpp)
