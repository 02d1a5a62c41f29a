autotune_folder(cache USES base SOURCES
  binaries.cpp checks.cpp checksums.cpp claim.cpp database.cpp file.cpp file_lock.cpp former.cpp
  key.cpp layers.cpp merge.cpp own_file.cpp read_only.cpp requests.cpp rows.cpp schema.cpp store.cpp tunings.cpp vfs.cpp)
target_link_libraries(autotune_cache PRIVATE ${AUTOTUNE_SQLITE} ${AUTOTUNE_XXHASH} ${AUTOTUNE_ZSTD})
