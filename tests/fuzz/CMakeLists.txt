# Built by scripts/fuzz. It compiles the readers again, optimised, and none of the rest of the tuner.
set(tuner ${PROJECT_SOURCE_DIR}/tuner)
set(toml ${tuner}/spec/manifest.cpp ${tuner}/spec/toml_spec.cpp ${tuner}/spec/toml_texture.cpp)
add_executable(autotune_fuzz ${tuner}/spec/parser.cpp ${toml})
set_source_files_properties(${toml} PROPERTIES UNITY_GROUP toml)
set(readers
  spec/arithmetic.cpp spec/binding.cpp spec/evaluator.cpp spec/expression.cpp spec/formula.cpp spec/json_values.cpp
  spec/load.cpp spec/spec_rules.cpp spec/t1_spec.cpp spec/toml_shape.cpp spec/types.cpp spec/value.cpp
  search/group.cpp search/space.cpp
  results/csv.cpp results/json_formats.cpp results/read.cpp results/recording.cpp measure/npy.cpp)
list(TRANSFORM readers PREPEND ${tuner}/)
target_sources(autotune_fuzz PRIVATE main.cpp ${readers})
set_source_files_properties(${readers} PROPERTIES UNITY_GROUP readers)
set_target_properties(autotune_fuzz PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
autotune_embed(autotune_fuzz bundled_files ${PROJECT_SOURCE_DIR}/kernels-src/transpose.toml)
target_compile_options(autotune_fuzz PRIVATE -O1 -fsanitize=fuzzer)
target_link_options(autotune_fuzz PRIVATE -fsanitize=fuzzer)
target_link_libraries(autotune_fuzz PRIVATE autotune_jit ${AUTOTUNE_ZLIB})
