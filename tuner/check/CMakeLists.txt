autotune_folder(check USES select SOURCES
  arrangement.cpp checker.cpp checker_data.cpp cover.cpp explorer.cpp explorer_sizes.cpp explorer_traits.cpp
  logbook.cpp rehearsal.cpp sanitizer.cpp shapes.cpp)
