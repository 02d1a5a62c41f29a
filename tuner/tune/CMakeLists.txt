autotune_folder(tune USES check results SOURCES
  checkup.cpp conclusion.cpp finals.cpp ledger.cpp pipeline.cpp recheck.cpp survey.cpp tuner.cpp tuning.cpp
  verification.cpp)
