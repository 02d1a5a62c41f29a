#include "tuner/fleet/keep.hpp"

#include "jit/stored.hpp"
#include "jit/target.hpp"
#include "tuner/spec/json_values.hpp"

namespace autotune::tuner {
namespace {

cache::Store own_store(Environment environment, const Warn& warn) {
  environment.shared_caches.clear();
  return {environment, warn};
}

}  // namespace

void keep_requests(const Environment& environment, const std::vector<Job>& jobs, const Warn& warn) {
  cache::Store own = own_store(environment, warn);
  std::set<std::string> counted;
  for (const cache::RequestRecord& request : own.requests())
    if (request.count > 0) counted.insert(request.kernel + request.problem);
  own.hold();
  for (const Job& job : jobs) {
    const cache::RequestRecord request{job.program->identity(),
                                       json_text(sizes_json(job.program->spec(), job.sizes)), job.uses};
    if (job.uses == 0 || counted.contains(request.kernel + request.problem)) continue;
    own.put_kernel(job.program->record());
    own.put_request(request);
  }
  own.release();
}

void keep_trials(const Environment& environment, const Job& job, const jit::Device& device,
                 const Warn& warn) {
  if (environment.shared_caches.empty()) return;
  cache::Store all(environment, warn), own = own_store(environment, warn);
  const cache::TuningKey key = job.program->tuning_key(Binding(job.program->spec(), device, job.sizes));
  if (!own.trials(key).empty()) return;
  own.hold();
  for (const cache::TrialRecord& trial : all.trials(key)) own.put_trial(key, trial);
  own.release();
}

bool keep_winner(const Environment& environment, const Job& job, const jit::Device& device,
                 const Warn& warn) {
  cache::Store all(environment, warn), own = own_store(environment, warn);
  const Program& program = *job.program;
  const Binding binding(program.spec(), device, job.sizes);
  const auto winner = all.winner(program.tuning_key(binding));
  const auto config = winner ? parse_config(program.spec(), winner->config) : std::nullopt;
  if (!config) return true;  // The cache's file cannot be used, and has been warned of.
  const auto stored = jit::find_binary(all, program.recipe(binding, *config), device, winner->compiler);

  own.hold();
  if (!own.winner(winner->key)) {
    own.put_kernel(program.record());
    own.put_winner(*winner);
    for (const cache::TrialRecord& trial : all.trials(winner->key)) own.put_trial(winner->key, trial);
  }
  if (stored && !own.binary(stored->key)) own.put_binary(stored->key, jit::to_record(stored->binary));
  own.release();
  if (stored) own.favour(stored->key.recipe);  // It needs the file, which the release may have created.
  return stored.has_value();
}

void keep_binaries(const Environment& environment, const Job& job, const jit::Device& device,
                   const std::vector<Config>& configs, const Warn& warn) {
  if (environment.shared_caches.empty()) return;
  cache::Store all(environment, warn), own = own_store(environment, warn);
  const Binding binding(job.program->spec(), device, job.sizes);
  const std::string machine = jit::machine_target(device, job.program->spec().target);
  for (const Config& config : configs)
    for (const cache::BinaryKey& key : all.binary_keys(job.program->recipe(binding, config).digest()))
      if ((key.target == machine || key.target == fmt::format("compute_{}", device.cc)) && !own.binary(key))
        if (const auto record = all.binary(key)) own.put_binary(key, *record);
}

}  // namespace autotune::tuner
