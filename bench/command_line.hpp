#pragma once

#include <cstdio>

#include "base/text.hpp"

namespace autotune::bench {

/// The arguments of a benchmark program.
struct CommandLine {
  std::vector<std::string> words;

  /// 0 where there is no such number.
  [[nodiscard]] int number(std::size_t index) const {
    return index < words.size() ? to_number<int>(words[index]).value_or(0) : 0;
  }
};

/// The exit status of a program whose `run` returns false for arguments that it does not know.
inline int run_benchmark(int argc, char** argv, const char* usage, bool (*run)(const CommandLine&)) {
  try {
    if (run({{argv + 1, argv + argc}})) return 0;
    std::fprintf(stderr, "%s\n", usage);
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace autotune::bench
