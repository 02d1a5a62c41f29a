add_library(autotune_tuner STATIC spec/parser.cpp search/model.cpp measure/channel.cpp measure/protocol.cpp)
autotune_unit(autotune_tuner toml
  spec/manifest.cpp spec/toml_arguments.cpp spec/toml_shape.cpp spec/toml_spec.cpp spec/toml_texture.cpp)
autotune_unit(autotune_tuner expressions
  spec/arithmetic.cpp spec/evaluator.cpp spec/expression.cpp spec/formula.cpp spec/value.cpp)
autotune_unit(autotune_tuner spec
  spec/binding.cpp spec/bundle.cpp spec/case.cpp spec/identity.cpp spec/json_values.cpp spec/load.cpp spec/program.cpp spec/signature.cpp spec/spec_rules.cpp
  spec/t1_spec.cpp spec/types.cpp)
autotune_unit(autotune_tuner search
  search/features.cpp search/group.cpp search/guided.cpp search/outlook.cpp search/space.cpp search/strategy.cpp
  search/sweeps.cpp)
autotune_unit(autotune_tuner measure
  measure/builder.cpp measure/capacity.cpp measure/capture.cpp measure/checkup.cpp measure/compile_pool.cpp measure/finals.cpp
  measure/gpu.cpp measure/judge.cpp measure/ledger.cpp measure/npy.cpp measure/pipeline.cpp measure/recheck.cpp measure/rules.cpp
  measure/survey.cpp measure/trial.cpp measure/tuner.cpp measure/tuning.cpp measure/worker.cpp measure/workload.cpp
  measure/amounts.cpp measure/conclusion.cpp measure/turns.cpp measure/process.cpp measure/reference.cpp
  measure/verification.cpp)
autotune_unit(autotune_tuner check
  check/arrangement.cpp check/checker.cpp check/checker_data.cpp check/cover.cpp check/explorer.cpp
  check/explorer_sizes.cpp check/explorer_traits.cpp check/logbook.cpp check/sanitizer.cpp check/shapes.cpp
  select/envelope.cpp select/guard.cpp select/history.cpp select/knowledge.cpp select/lessons.cpp select/selector.cpp)
autotune_unit(autotune_tuner results
  results/csv.cpp results/csv_reader.cpp results/destination.cpp results/json_formats.cpp results/priors.cpp results/read.cpp
  results/recording.cpp results/replay.cpp)
autotune_unit(autotune_tuner runs results/runs.cpp results/runs_csv.cpp results/runs_page.cpp results/runs_t4.cpp)
autotune_unit(autotune_tuner draft
  draft/arguments.cpp draft/draft.cpp draft/host.cpp draft/knobs.cpp draft/launch.cpp draft/outline.cpp draft/plan.cpp
  draft/preprocess.cpp draft/sizes.cpp draft/tokens.cpp draft/translate.cpp)
autotune_unit(autotune_tuner fleet fleet/explain.cpp fleet/jobs.cpp fleet/share.cpp fleet/warm.cpp fleet/keep.cpp)
target_link_libraries(autotune_tuner PUBLIC autotune_jit PRIVATE ${AUTOTUNE_ZLIB})
target_link_libraries(autotune_tuner PRIVATE Eigen3::Eigen)
if(AUTOTUNE_SANITIZE MATCHES "address")  # Unoptimised and instrumented, Eigen makes the search's tests take minutes.
  set_source_files_properties(search/model.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
endif()

set(here ${CMAKE_CURRENT_SOURCE_DIR})
file(GLOB bundled CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels-src/*)
autotune_embed(autotune_tuner bundled_files ${bundled})
autotune_embed(autotune_tuner probe_files ${here}/spec/scalar.cuh ${here}/worker/probes.cuh ${here}/worker/probes.cu)
set(page page.html page.css data.js elements.js charts.js effects.js tables.js main.js)
list(TRANSFORM page PREPEND ${here}/results/page/)
autotune_embed(autotune_tuner page_files ${page})

# A library and a worker that were built from different messages must not talk to each other.
set(messages ${here}/measure/protocol.hpp ${here}/measure/protocol.cpp ${here}/worker/probes.cuh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${messages})
set(protocol "")
foreach(path IN LISTS messages)
  file(MD5 ${path} hash)
  string(MD5 protocol "${protocol}${hash}")
endforeach()
string(SUBSTRING ${protocol} 0 8 protocol)
set_property(SOURCE measure/protocol.cpp PROPERTY COMPILE_DEFINITIONS AUTOTUNE_PROTOCOL="${protocol}")

# The public interface. The shared library is these objects and what they need of the layers below.
add_library(autotune_runtime OBJECT)
autotune_unit(autotune_runtime runtime
  runtime/api.cpp runtime/background.cpp runtime/c_api.cpp runtime/chains.cpp runtime/context.cpp runtime/dispatcher.cpp
  runtime/footprints.cpp runtime/jobs.cpp runtime/lane.cpp runtime/memory_share.cpp runtime/miss_recorder.cpp
  runtime/misses.cpp runtime/modules.cpp
  runtime/plain_function.cpp runtime/services.cpp runtime/signature.cpp runtime/snapshot.cpp
  runtime/tuning.cpp runtime/variant.cpp)
target_link_libraries(autotune_runtime PUBLIC autotune_tuner)

add_library(autotune SHARED)
add_library(autotune::autotune ALIAS autotune)
target_link_libraries(autotune PRIVATE autotune_runtime)
target_include_directories(autotune INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(autotune PRIVATE LINKER:--version-script=${here}/runtime/exports.map ${AUTOTUNE_NO_UNDEFINED})
set_target_properties(autotune PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${here}/runtime/exports.map)
add_dependencies(autotune autotune_worker)

add_executable(autotune_worker)
autotune_unit(autotune_worker worker
  worker/advice.cpp worker/arena.cpp worker/buffers.cpp worker/comparison.cpp worker/gpu_service.cpp worker/main.cpp
  worker/prober.cpp worker/throttle.cpp)
set_target_properties(autotune_worker PROPERTIES OUTPUT_NAME autotune-worker)
target_link_libraries(autotune_worker PRIVATE autotune_tuner)
