# The stand-in for the CUDA driver. It is never installed, and no figure comes from it.
add_library(autotune_stand_in MODULE stand_in/probes.cpp)
autotune_unit(autotune_stand_in stand_in
  stand_in/contexts.cpp stand_in/devices.cpp stand_in/graphs.cpp stand_in/image.cpp stand_in/launch.cpp
  stand_in/memory.cpp stand_in/modules.cpp stand_in/nvml.cpp stand_in/script.cpp stand_in/settings.cpp stand_in/streams.cpp
  stand_in/planted.cpp stand_in/tensor_maps.cpp stand_in/textures.cpp stand_in/twins.cpp)
set_source_files_properties(stand_in/probes.cpp PROPERTIES COMPILE_OPTIONS "-fno-strict-aliasing;-Wno-unknown-pragmas")
target_link_libraries(autotune_stand_in PRIVATE autotune_settings)
target_link_options(autotune_stand_in PRIVATE ${AUTOTUNE_NO_UNDEFINED})

# What tests need to run the autotune program.
add_library(autotune_harness STATIC)
autotune_unit(autotune_harness harness process.cpp project.cpp scripted_kernel.cpp)
target_compile_options(autotune_harness PUBLIC -O0)
target_link_libraries(autotune_harness PUBLIC autotune_compile GTest::gtest PRIVATE ${AUTOTUNE_SQLITE})

if(NOT AUTOTUNE_SANITIZE)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  set(probes ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/stand_in_probes.db)
  add_custom_command(OUTPUT ${probes}
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/compile_probes.py
      $<TARGET_FILE:autotune_cli> $<TARGET_FILE:autotune_stand_in> ${probes}
    DEPENDS compile_probes.py autotune_cli autotune_stand_in
    VERBATIM)
  add_custom_target(autotune_stand_in_probes ALL DEPENDS ${probes})
endif()
