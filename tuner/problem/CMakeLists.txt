autotune_folder(problem USES compile expr SOURCES
  binding.cpp bundle.cpp case.cpp identity.cpp json_values.cpp program.cpp signature.cpp spec.cpp spec_rules.cpp)
