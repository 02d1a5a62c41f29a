# What `tune --output` and `report` write, as other programs read it. scripts/setup fetches them.
foreach(part files schema page)
  add_test(NAME Results.${part} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/results.py
    ${part} $<TARGET_FILE:autotune_cli> $<TARGET_FILE:autotune_stand_in>)
  set_tests_properties(Results.${part} PROPERTIES LABELS report SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()
set_tests_properties(Results.page PROPERTIES LABELS "report;slow")
