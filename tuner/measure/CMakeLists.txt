autotune_folder(measure USES formats ALONE channel.cpp protocol.cpp SOURCES
  check_values.cpp builder.cpp candidate.cpp capacity.cpp capture.cpp compile_pool.cpp compile_queue.cpp compile_workers.cpp
  gpu.cpp judge.cpp process.cpp race.cpp reference.cpp rules.cpp trial.cpp turns.cpp worker.cpp workload.cpp)

set(here ${CMAKE_CURRENT_SOURCE_DIR})
autotune_embed(autotune_measure probe_files ${here}/../expr/scalar.cuh ${here}/probes.cuh ${here}/probes.cu)

# A library and a worker that were built from different messages must not talk to each other.
file(GLOB messages ${here}/protocol.* ${here}/probes.cuh ${here}/workload.hpp ${here}/trial.hpp
  ${here}/../expr/scalar.cuh ${here}/../problem/argument_*.hpp ${here}/../problem/local.hpp
  ${PROJECT_SOURCE_DIR}/jit/*/*.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${messages})
set(protocol "")
foreach(path IN LISTS messages)
  file(MD5 ${path} hash)
  string(MD5 protocol "${protocol}${hash}")
endforeach()
string(SUBSTRING ${protocol} 0 8 protocol)
set_property(SOURCE protocol.cpp PROPERTY COMPILE_DEFINITIONS AUTOTUNE_PROTOCOL="${protocol}")
