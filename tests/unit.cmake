# Tests of the libraries, in one process, with the real NVRTC and SQLite. They need no driver and no worker.
add_executable(autotune_unit_tests)
autotune_unit(autotune_unit_tests unit_storage
  base/files_test.cpp base/log_test.cpp base/text_test.cpp cache/key_test.cpp cache/schema_test.cpp cache/store_test.cpp
  jit/compiler_test.cpp jit/diagnosis_test.cpp jit/limits_test.cpp jit/sources_test.cpp jit/toolkit_test.cpp
  jit/batch_test.cpp jit/headers_test.cpp jit/host_code_test.cpp jit/translation_test.cpp)
autotune_unit(autotune_unit_tests unit_store
  cache/claim_test.cpp cache/damage_test.cpp cache/durability_test.cpp cache/eviction_test.cpp cache/faults_test.cpp
  cache/neighbours_test.cpp)
autotune_unit(autotune_unit_tests unit_tuner
  tuner/guided_test.cpp tuner/capacity_test.cpp tuner/expression_property_test.cpp tuner/expression_test.cpp tuner/program_test.cpp
  tuner/rules_test.cpp tuner/space_test.cpp tuner/strategy_test.cpp tuner/t1_spec_test.cpp tuner/toml_spec_test.cpp
  tuner/turns_test.cpp tuner/compile_queue_test.cpp tuner/types_test.cpp tuner/workload_test.cpp)
autotune_unit(autotune_unit_tests unit_results
  jit/conditions_test.cpp tuner/clocked_run_test.cpp tuner/guard_test.cpp tuner/priors_test.cpp tuner/recording_test.cpp
  tuner/floors_test.cpp tuner/portfolio_test.cpp tuner/steps_spec_test.cpp fuzz/findings_test.cpp)
autotune_unit(autotune_unit_tests unit_archive
  cache/archive_test.cpp cache/checks_test.cpp cache/merge_test.cpp cache/migration_test.cpp)
target_compile_definitions(autotune_unit_tests PRIVATE AUTOTUNE_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
target_compile_options(autotune_unit_tests PRIVATE -O0)
target_link_libraries(autotune_unit_tests PRIVATE autotune_sketch autotune_tune ${AUTOTUNE_ZLIB} GTest::gtest_main)
gtest_discover_tests(autotune_unit_tests DISCOVERY_TIMEOUT 60 PROPERTIES LABELS unit TIMEOUT 120)
