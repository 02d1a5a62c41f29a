file(GLOB arguments RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS argument_*.cpp)
autotune_folder(problem USES compile expr SOURCES ${arguments}
  binding.cpp bundle.cpp case.cpp entry.cpp former_identity.cpp identity.cpp json_values.cpp local.cpp
  local_reader.cpp objective.cpp objective_reader.cpp program.cpp roofline.cpp routes.cpp
  spec.cpp spec_rules.cpp step_reader.cpp struct_layout.cpp varied_options.cpp)
