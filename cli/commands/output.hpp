#pragma once

#include "cli/commands/command.hpp"
#include "tuner/results/runs.hpp"

namespace autotune::cli {

/// A file of results, in the format that its extension names.
class Output {
 public:
  /// Throws an input Error if `file` has another extension than .json, .csv or .html, cannot be written, or
  /// is a cache or one of `inputs`.
  Output(const std::string& file, const Environment& environment, std::vector<fs::path> inputs);

  /// The same for a file that must be an .html page.
  static Output page(const std::string& file, const Environment& environment, std::vector<fs::path> inputs);

  /// The file appears whole or not at all.
  void write(const tuner::Runs& runs) const;

 private:
  fs::path path_;  ///< With links followed.
  std::string (*format_)(const tuner::Runs&) = nullptr;
};

}  // namespace autotune::cli
