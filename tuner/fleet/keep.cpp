#include "tuner/fleet/keep.hpp"

#include "jit/compile/service.hpp"
#include "jit/cuda/target.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/select/history.hpp"

namespace autotune::tuner {
void keep_requests(Environment environment, const std::vector<Job>& jobs, const Warn& warn) {
  environment.shared_caches.clear();
  cache::Store own(environment, warn);
  std::map<std::string, std::set<std::string>> objectives_counted;
  for (const cache::RequestRecord& request : own.requests().all())
    if (request.count > 0)
      objectives_counted[request.kernel + request.problem + request.tag].insert(request.meter +
                                                                                request.objective);
  cache::Transaction transaction(own);
  for (const Job& job : jobs) {
    const Program& program = *job.program;
    const cache::RequestRecord request = program.request(sizes_key(program.spec(), job.sizes), job.uses);
    const auto is_counted = [&](const std::string& digest) {
      const std::set<std::string>& objectives = objectives_counted[digest + request.problem + request.tag];
      return job.reaimed ? !objectives.empty() : objectives.contains(request.meter + request.objective);
    };
    if (job.uses == 0 || is_counted(program.identity()) || is_counted(program.former_identity())) continue;
    own.kernels().put(program.record());
    own.requests().put(request);
  }
  transaction.commit();
}

std::vector<Config> keep_winner(cache::Store& store, const Job& job, const jit::Device& device) {
  const Program& program = *job.program;
  const Binding binding(program.spec(), device, job.sizes);
  History history(program, store);
  const auto winner = history.winner(program.tuning_key(binding));
  if (!winner) return {};  // Another process has removed it meanwhile.
  std::vector<Config> configs = history.fallbacks(*winner), missing;
  if (auto config = parse_config(program.spec(), winner->config)) configs.push_back(std::move(*config));
  // With complete constraints the default has no part to play, and where it failed it has no binary to keep.
  if (auto config = parse_config(program.spec(), winner->default_config);
      config && winner->default_ms && !program.spec().constraints_complete)
    configs.push_back(std::move(*config));

  std::vector<cache::BinaryKey> keys;
  for (const Config& config : configs)
    for (const jit::Recipe& recipe : program.possible_recipes(binding, config))
      if (const auto stored = jit::CompileService(store, device).find_runnable(recipe, winner->compiler))
        keys.push_back(stored->key);
      else if (!contains(missing, config))
        missing.push_back(config);
  cache::Transaction transaction(store);
  if (history.copy_winner_from_shared(winner->key)) store.kernels().put(program.record());
  for (const cache::BinaryKey& key : keys) {
    store.binaries().copy_from_shared(key);
    store.binaries().favour(key.recipe);
  }
  transaction.commit();
  return missing;
}

void keep_binaries(cache::Store& store, const Job& job, const jit::Device& device,
                   const std::vector<Config>& configs) {
  const Binding binding(job.program->spec(), device, job.sizes);
  const std::string machine = jit::machine_target(device, job.program->spec().target);
  for (const Config& config : configs)
    for (const jit::Recipe& recipe : job.program->possible_recipes(binding, config))
      for (const cache::BinaryKey& key : store.binaries().keys(recipe.digest()))
        if (key.target == machine || key.target == fmt::format("compute_{}", device.cc))
          store.binaries().copy_from_shared(key);
}

}  // namespace autotune::tuner
