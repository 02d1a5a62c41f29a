add_library(autotune_cache STATIC)
autotune_unit(autotune_cache cache
  batches.cpp binaries.cpp checks.cpp checksums.cpp claim.cpp database.cpp eviction.cpp file.cpp file_lock.cpp
  former.cpp key.cpp read_only.cpp requests.cpp rows.cpp schema.cpp store.cpp tunings.cpp vfs.cpp)
autotune_unit(autotune_cache archive export.cpp history.cpp import.cpp listing.cpp merge.cpp reader.cpp upkeep.cpp)
target_link_libraries(autotune_cache PUBLIC autotune_base PRIVATE ${AUTOTUNE_SQLITE} ${AUTOTUNE_XXHASH} ${AUTOTUNE_ZSTD})
