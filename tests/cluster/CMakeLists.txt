# A sharded `autotune warm` under real launchers, on the stand-in driver. scripts/test-slow fetches them.
foreach(launcher slurm mpi)
  add_test(NAME Cluster.${launcher} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/sharded_warm.py
    ${launcher} $<TARGET_FILE:autotune_cli> $<TARGET_FILE:autotune_stand_in> ${PROJECT_BINARY_DIR}/slurm)
  set_tests_properties(Cluster.${launcher} PROPERTIES LABELS "cluster;slow" SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
