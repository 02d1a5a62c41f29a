autotune_folder(base USES settings ALONE boost_json.cpp SOURCES
  environment.cpp files.cpp fork.cpp log.cpp spawn.cpp text.cpp trace.cpp write_file.cpp)
