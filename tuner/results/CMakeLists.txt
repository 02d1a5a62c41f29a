autotune_folder(results USES select SOURCES
  changes.cpp clocked_run.cpp csv.cpp json_formats.cpp page.cpp priors.cpp read.cpp recording.cpp replay.cpp
  runs.cpp summary.cpp)
target_link_libraries(autotune_results PRIVATE ${AUTOTUNE_ZLIB})

set(page page.html page.css data.js elements.js charts.js effects.js tables.js objectives.js main.js)
list(TRANSFORM page PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/page/)
autotune_embed(autotune_results page_files ${page})
