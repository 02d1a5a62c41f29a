autotune_folder(commands USES fleet init SOURCES
  cache.cpp cache_list.cpp cache_transfer.cpp command.cpp compare.cpp compile.cpp doctor.cpp explain.cpp guards.cpp
  init.cpp kept_files.cpp kernels.cpp output.cpp replay.cpp report.cpp results.cpp run.cpp space.cpp terminal.cpp
  trials.cpp tune.cpp verify.cpp warm.cpp)
target_link_libraries(autotune_commands PUBLIC Boost::program_options)
