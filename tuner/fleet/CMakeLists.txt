autotune_folder(fleet USES tune SOURCES
  explain.cpp jobs.cpp keep.cpp shard.cpp warm.cpp)
