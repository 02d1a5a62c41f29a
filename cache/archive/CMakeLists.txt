autotune_folder(archive USES cache SOURCES
  export.cpp history.cpp import.cpp listing.cpp reader.cpp upkeep.cpp)
