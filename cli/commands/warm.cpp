#include "tuner/fleet/warm.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/commands/guards.hpp"
#include "cli/commands/trials.hpp"
#include "tuner/formats/load.hpp"
#include "tuner/problem/json_values.hpp"

namespace autotune::cli {
namespace {

void add_warm_flags(po::options_description& flags) {
  flags.add_options()("bundled", "the bundled kernels");
  flags.add_options()("from", words("OLD.db"),
                      "tune the problems that this cache has recorded, with its trials as priors");
  add_spec_flags(flags);
  add_objective_flag(flags);
  flags.add_options()("budget", word("10m|2000"), "in all: stop after this long, or this many trials");
  flags.add_options()("dry-run", "show what would be done, and change nothing");
  flags.add_options()("force", "tune again, whatever the cache has");
  flags.add_options()("device", word("N"), "this GPU alone (default: all)");
  flags.add_options()("arch", words("sm_80,sm_90"), "only compile, for these architectures; needs no GPU");
  flags.add_options()("all", "with --arch: every configuration, not just the default and known winners");
  flags.add_options()("shard", word("I/N|none"),
                      "do shard I of N, from 0, or all jobs (default: by Slurm's or MPI's rank)");
  add_compile_flags(flags);
}

tuner::JobList list_jobs(const Invocation& call, const Warn& warn) {
  std::vector<std::string> names = call.texts("operand");
  if (call.has("bundled"))
    for (std::string& name : tuner::bundled_names()) names.push_back(std::move(name));
  tuner::JobList list(call.environment.objective);
  list.add_named(names, call.constants(), call.named_sizes());
  for (const std::string& file : call.texts("from")) list.add_cache(file, warn);
  if (!names.empty() || call.has("from")) return list;

  if (path_exists(call.environment.cache)) list.add_cache(call.environment.cache, warn);
  if (list.empty() && list.lost() == 0)
    fail_input(
        "nothing was asked of the cache {} yet; name specs or a manifest, or give --bundled or --from OLD.db",
        call.environment.cache.string());
  return list;
}

/// The old caches are read under the new one. A shard writes its own file, and reads the common one.
Environment with_caches(const Invocation& call, const std::optional<tuner::Shard>& shard) {
  Environment environment = call.environment;
  std::vector<fs::path>& under = environment.shared_caches;
  for (const std::string& file : call.texts("from")) under.emplace_back(file);
  if (!shard) return environment;
  if (path_exists(environment.cache)) under.insert(under.begin(), environment.cache);
  environment.cache = shard->file(environment.cache);
  return environment;
}

std::vector<jit::Device> gpus_to_warm(const Invocation& call) {
  std::vector<jit::Device> gpus = tuner::list_gpus(call.environment, call.stop);
  if (!call.has("device")) return gpus;
  return {gpus[static_cast<std::size_t>(call.number("device", 0, 0, std::ssize(gpus) - 1))]};
}

std::optional<double> gain_of(const tuner::TuneResult& result) {
  if (!result.best || !result.baseline || !result.baseline->time_ms) return std::nullopt;
  return *result.baseline->time_ms / *result.best->time_ms;
}

json::object warmed_json(const tuner::Warmed& warmed, const fs::path& cache) {
  const tuner::Spec& spec = warmed.job->program->spec();
  const tuner::TuneResult& result = warmed.result;
  const auto trial = [&](const std::optional<tuner::Trial>& one) {
    return one ? json::value(trial_json(spec, *one)) : json::value();
  };
  json::object object{{"kernel", spec.name},
                      {"tag", warmed.job->program->tag()},
                      {"meter", spec.objective.meter},
                      {"objective", spec.objective.name()},
                      {"digest", warmed.job->program->identity()},
                      {"constants", tuner::settings_json(spec.constants)},
                      {"problem", tuner::sizes_json(spec, result.sizes)},
                      {"uses", warmed.job->uses},
                      {"device", result.device.name},
                      {"cc", result.device.cc},
                      {"uuid", result.device.uuid},
                      {"outcome", tuner::name_of(warmed.outcome)},
                      {"reason", result.failure},
                      {"best", trial(result.best)},
                      {"default", trial(result.baseline)},
                      {"under_load", result.under_load},
                      {"throttled", result.throttled},
                      {"new_trials", warmed.new_trials()},
                      {"compiled", result.compiled},
                      {"priors", result.priors},
                      {"seconds", std::round(result.seconds * 1e3) / 1e3},
                      {"cache", cache.string()}};
  add_findings(spec, result, object);
  return object;
}

Row warmed_row(const tuner::Warmed& warmed) {
  const tuner::TuneResult& result = warmed.result;
  const auto time = [](const std::optional<tuner::Trial>& trial) {
    return trial && trial->time_ms ? time_text(*trial->time_ms) : "";
  };
  const auto gain = gain_of(result);
  return {warmed.job->label(),
          result.device.name,
          std::to_string(warmed.job->uses),
          std::string(tuner::name_of(warmed.outcome)) + (result.under_load ? " (under load)" : ""),
          time(result.baseline),
          time(result.best),
          gain ? fmt::format("{:.2f}x", *gain) : ""};
}

/// Shows each job as it ends, and all of them at the end.
class WarmReport {
 public:
  WarmReport(const Invocation& call, fs::path cache) : call_(call), cache_(std::move(cache)) {}

  void add(const tuner::Warmed& warmed) {
    ++counts_[warmed.outcome];
    compiled_ += warmed.result.compiled;
    rows_.emplace(warmed.job, warmed_row(warmed));
    const std::string subject = fmt::format("{} on {}", warmed.job->label(), warmed.result.device.name);
    if (call_.has("json"))
      call_.terminal.object(warmed_json(warmed, cache_));
    else if (warmed.result.record || warmed.outcome == tuner::Outcome::compiled)
      call_.terminal.note(
          fmt::format("{}: {} in {:.1f} s", subject, tuner::name_of(warmed.outcome), warmed.result.seconds));
    if (warmed.outcome != tuner::Outcome::failed) return;
    call_.terminal.note(fmt::format("{}: {}", subject, warmed.result.failure));
    status_ = std::max(status_, static_cast<int>(warmed.failure_kind));
  }

  /// Returns the exit status.
  int finish() {
    if (call_.has("json")) return status_;
    std::vector<Row> table{{"job", "GPU", "uses", "outcome", "default", "winner", "speed-up"}};
    for (auto& row : rows_) table.push_back(std::move(row.second));
    if (!rows_.empty()) call_.terminal.table(table);
    std::string counts = rows_.empty() ? "No jobs; " : "";
    for (const auto& [outcome, count] : counts_)
      counts += fmt::format("{} {}; ", count, tuner::name_of(outcome));
    call_.terminal.line(fmt::format("{}{} compiled, in {:.1f} s. The cache is {}.", counts,
                                    counted(static_cast<std::int64_t>(compiled_), "binary", "binaries"),
                                    seconds_since(start_), cache_.string()));
    if (counts_.contains(tuner::Outcome::partial) || counts_.contains(tuner::Outcome::deferred))
      call_.terminal.line("The budget is spent; the same command goes on from here.");
    return status_;
  }

 private:
  const Invocation& call_;
  fs::path cache_;
  Clock::time_point start_ = Clock::now();
  std::multimap<const tuner::Job*, Row> rows_;  ///< In the order of the jobs, which lie in one array.
  std::map<tuner::Outcome, std::size_t> counts_;
  std::size_t compiled_ = 0;
  int status_ = 0;
};

int run_warm(const Invocation& call) {
  if (call.has("all") && !call.has("arch"))
    fail_input("--all goes with --arch; for all bundled kernels, give --bundled");
  if (call.has("device") && call.has("arch")) fail_input("give --device or --arch, not both");
  const auto shard =
      call.has("shard") ? tuner::parse_shard(call.text("shard")) : tuner::launcher_shard(variable);
  const std::vector<jit::Device> architectures = call.architectures();
  tuner::WarmOptions options{.environment = with_caches(call, shard),
                             .tune = call.tune_options(),
                             .dry_run = call.has("dry-run"),
                             .warn = call.warn(),
                             .stop = call.stop};
  tuner::JobList list = list_jobs(call, options.warn);
  const int least_status = list.lost() > 0 ? 1 : 0;
  const std::vector<tuner::Job> jobs = std::move(list).take(shard.value_or(tuner::Shard()));

  if (shard && !call.has("shard"))
    call.terminal.note(
        fmt::format("By Slurm's or MPI's variables this is shard {}/{}, which goes to {}. If no other task "
                    "runs this command, give --shard none",
                    shard->index, shard->count, options.environment.cache.string()));

  WarmReport report(call, options.environment.cache);
  options.finished = [&](const tuner::Warmed& warmed) { report.add(warmed); };
  if (architectures.empty())
    tuner::warm_gpus(jobs, gpus_to_warm(call), options);
  else
    tuner::warm_binaries(jobs, architectures, call.has("all"), options);
  return std::max(least_status, report.finish());
}

}  // namespace

const Command kWarm{"warm", "[SPEC...]", "tune specs, a manifest or a cache's recorded problems, on all GPUs",
                    add_warm_flags, run_warm};

}  // namespace autotune::cli
