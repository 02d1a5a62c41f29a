#pragma once

#include <boost/program_options.hpp>
#include <stop_token>

#include "base/environment.hpp"
#include "cli/commands/terminal.hpp"
#include "tuner/problem/objective_reader.hpp"
#include "tuner/problem/program.hpp"
#include "tuner/tune/tuning.hpp"

namespace autotune::cli {

namespace po = boost::program_options;

/// A parsed command line, and what it runs in.
struct Invocation {
  po::variables_map flags;
  Environment environment;
  Terminal& terminal;
  std::stop_token stop;

  [[nodiscard]] bool has(const char* flag) const { return flags.count(flag) > 0; }
  [[nodiscard]] std::string text(const char* flag) const { return flags[flag].as<std::string>(); }
  [[nodiscard]] std::vector<std::string> texts(const char* flag) const;

  /// A whole number from `least` to `most`, or `fallback` without the flag.
  [[nodiscard]] std::int64_t number(const char* flag, std::int64_t fallback, std::int64_t least,
                                    std::int64_t most) const;

  /// The constants that all --set flags give.
  [[nodiscard]] tuner::Settings constants() const;

  /// The sizes that each --problem flag names.
  [[nodiscard]] std::vector<tuner::Settings> named_sizes() const;

  /// The architectures that all --arch flags name.
  [[nodiscard]] std::vector<jit::Device> architectures() const;

  /// The operand's spec, with --set applied.
  [[nodiscard]] tuner::LoadedSpec spec() const;

  /// The sizes of each --problem flag, or else the spec's default sizes.
  [[nodiscard]] std::vector<tuner::Sizes> problems(const tuner::Spec& spec) const;

  /// The GPU that --device names.
  [[nodiscard]] tuner::OpenDevice gpu() const {
    return {environment, static_cast<int>(number("device", 0, 0, 1023))};
  }

  /// The files that the command reads for `program`, which it must not replace.
  [[nodiscard]] std::vector<fs::path> inputs(const tuner::Program& program, const std::string& operand) const;

  /// The options that the command's tuning flags give.
  [[nodiscard]] tuner::TuneOptions tune_options() const;

  [[nodiscard]] Warn warn() const;
};

struct Command {
  const char* name;
  const char*
      operand;  ///< Such as "SPEC", "[NAME]" if it is optional or "FILE..." or "A B" for several; or empty.
  const char* summary;
  void (*add_flags)(po::options_description&);
  int (*run)(const Invocation&);  ///< Returns the exit status.
};

// Flags that several commands share.
void add_spec_flags(po::options_description& flags);
void add_set_flag(po::options_description& flags);
void add_compile_flags(po::options_description& flags);
void add_cache_flag(po::options_description& flags);
void add_own_cache_flag(po::options_description& flags);  ///< Without --shared-cache.
void add_timeout_flag(po::options_description& flags);
void add_device_flag(po::options_description& flags);
void add_strategy_flag(po::options_description& flags);
void add_objective_flag(po::options_description& flags);
void add_prior_flag(po::options_description& flags);

/// The command's own flags, and those that every command takes.
po::options_description flags_of(const Command& command);

inline po::typed_value<std::string>* word(const char* name) {
  return po::value<std::string>()->value_name(name);
}
inline po::typed_value<std::vector<std::string>>* words(const char* name) {
  return po::value<std::vector<std::string>>()->value_name(name);
}

extern const Command kInit, kTune, kVerify, kWarm, kExplain, kSpace, kCompile, kReplay, kReport, kCompare,
    kRun, kKernels, kDoctor;

}  // namespace autotune::cli
