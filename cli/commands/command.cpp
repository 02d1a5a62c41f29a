#include "cli/commands/command.hpp"

#include "base/text.hpp"
#include "tuner/formats/load.hpp"
#include "tuner/results/read.hpp"

namespace autotune::cli {

std::vector<std::string> Invocation::texts(const char* flag) const {
  return has(flag) ? flags[flag].as<std::vector<std::string>>() : std::vector<std::string>();
}

std::int64_t Invocation::number(const char* flag, std::int64_t fallback, std::int64_t least,
                                std::int64_t most) const {
  if (!has(flag)) return fallback;
  const auto value = to_number<std::int64_t>(text(flag));
  if (!value || *value < least || *value > most)
    fail_input("--{} {}: expected a whole number from {} to {}", flag, text(flag), least, most);
  return *value;
}

tuner::Settings Invocation::constants() const {
  tuner::Settings all;
  for (const std::string& list : texts("set"))
    for (auto& setting : tuner::parse_settings(list, "--set")) all.push_back(std::move(setting));
  return all;
}

std::vector<tuner::Settings> Invocation::named_sizes() const {
  std::vector<tuner::Settings> all;
  for (const std::string& list : texts("problem"))
    for (auto& [name, value] : all.emplace_back(tuner::parse_settings(list, "--problem")))  // Such as 2**24.
      if (value.is_string()) value = tuner::Expression(value.string(), "--problem " + name, {}).evaluate({});
  return all;
}

std::vector<jit::Device> Invocation::architectures() const {
  std::vector<jit::Device> devices;
  for (const std::string& list : texts("arch"))
    for (const std::string& arch : split(list, ",; ")) devices.push_back(jit::absent_device(arch));
  if (has("arch") && devices.empty()) fail_input("--arch is empty; name an architecture, such as sm_90");
  return devices;
}

tuner::LoadedSpec Invocation::spec() const { return tuner::load_spec(text("operand"), constants()); }

std::vector<tuner::Sizes> Invocation::problems(const tuner::Spec& spec) const {
  std::vector<tuner::Sizes> all;
  for (const tuner::Settings& sizes : named_sizes()) all.push_back(tuner::choose_sizes(spec, sizes));
  if (all.empty()) all.push_back(spec.default_sizes);
  return all;
}

std::vector<fs::path> Invocation::inputs(const tuner::Program& program, const std::string& operand) const {
  std::vector<fs::path> files{operand};
  for (const std::string& prior : texts("prior")) files.emplace_back(prior);
  for (const auto& source : program.bundle().files) files.emplace_back(source.first);
  for (const fs::path& file : program.spec().data_files()) files.push_back(file);
  return files;
}

tuner::TuneOptions Invocation::tune_options() const {
  tuner::TuneOptions options;
  if (has("strategy")) options.strategy = tuner::strategy_named(text("strategy"));
  if (has("budget")) options.budget = tuner::parse_budget(text("budget"));
  if (has("timeout")) options.launch_timeout = tuner::parse_duration(text("timeout"));
  if (has("compile-timeout")) options.compile.timeout = tuner::parse_duration(text("compile-timeout"));
  options.seed = static_cast<std::uint64_t>(number("seed", 0, 0, INT64_MAX));
  options.compile.jobs = static_cast<std::size_t>(number("jobs", 0, 1, 1024));
  options.force = has("force");
  for (const std::string& file : texts("prior"))
    for (tuner::Recording& recording : tuner::read_recordings(file))
      options.priors.push_back(std::move(recording));
  if (!options.priors.empty() && options.strategy != tuner::StrategyKind::automatic)
    warn()("--prior has no effect on --strategy " + text("strategy"));
  // A bar that is redrawn in place would break the lines of the log.
  if (!environment.log.to_standard_error())
    options.progress = [&out = terminal](const tuner::Progress& progress) { out.show(progress); };
  return options;
}

Warn Invocation::warn() const {
  return [&out = terminal](const std::string& message) { out.note("warning: " + message); };
}

po::options_description flags_of(const Command& command) {
  po::options_description flags(110, 60);
  command.add_flags(flags);
  flags.add_options()("json", "print JSON, one object a line")(
      "verbose", "log what is looked up, compiled, checked and chosen, to standard error")(
      "help,h", "show this help")("version", "show the version");
  return flags;
}

void add_spec_flags(po::options_description& flags) {
  flags.add_options()("problem", words("n=1024,m=8"), "problem sizes, in place of the spec's");
  add_set_flag(flags);
}

void add_set_flag(po::options_description& flags) {
  flags.add_options()("set", words("NAME=VALUE"), "a value for one of the spec's constants");
}

void add_own_cache_flag(po::options_description& flags) {
  flags.add_options()("cache", word("FILE"),
                      "the cache (default: AUTOTUNE_CACHE, else ~/.cache/autotune/cache.db)");
}

void add_cache_flag(po::options_description& flags) {
  add_own_cache_flag(flags);
  flags.add_options()("shared-cache", words("FILE"),
                      "a cache to read as well (default: AUTOTUNE_SHARED_CACHES)");
}

void add_timeout_flag(po::options_description& flags) {
  flags.add_options()("timeout", word("TIME"),
                      "deadline of one launch (default: 20x the reference's time, and 1s at least)");
}

void add_device_flag(po::options_description& flags) {
  flags.add_options()("device", word("N"), "the GPU, as CUDA numbers them (default: 0)");
}

void add_strategy_flag(po::options_description& flags) {
  flags.add_options()("strategy", word("NAME"), "auto (default), exhaustive or random");
}

void add_objective_flag(po::options_description& flags) {
  flags.add_options()("objective", word("METER,KEY=VALUE"),
                      "cold, warm, graph or energy, and other keys of an objective");
}

void add_prior_flag(po::options_description& flags) {
  flags.add_options()("prior", words("FILE"), "measurements from elsewhere, to start the search from");
}

void add_compile_flags(po::options_description& flags) {
  flags.add_options()("jobs,j", word("N"), "compiles at once (default: by cores and free memory)");
  flags.add_options()("compile-timeout", word("TIME"), "deadline of one compile (default: 120s)");
  add_cache_flag(flags);
}

}  // namespace autotune::cli
