#include "tuner/fleet/keep.hpp"

#include "jit/stored.hpp"
#include "jit/target.hpp"
#include "tuner/spec/json_values.hpp"

namespace autotune::tuner {
void keep_requests(Environment environment, const std::vector<Job>& jobs, const Warn& warn) {
  environment.shared_caches.clear();
  cache::Store own(environment, warn);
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

bool keep_winner(cache::Store& store, const Job& job, const jit::Device& device) {
  const Program& program = *job.program;
  const Binding binding(program.spec(), device, job.sizes);
  const auto winner = store.winner(program.tuning_key(binding));
  const auto config = winner ? parse_config(program.spec(), winner->config) : std::nullopt;
  if (!config) return true;  // Another process has removed it meanwhile.
  const auto stored = jit::find_binary(store, program.recipe(binding, *config), device, winner->compiler);

  store.hold();
  if (store.keep_winner(winner->key)) store.put_kernel(program.record());
  if (stored) store.keep_binary(stored->key);
  store.release();
  if (stored) store.favour(stored->key.recipe);  // It needs the file, which the release may have created.
  return stored.has_value();
}

void keep_binaries(cache::Store& store, const Job& job, const jit::Device& device,
                   const std::vector<Config>& configs) {
  const Binding binding(job.program->spec(), device, job.sizes);
  const std::string machine = jit::machine_target(device, job.program->spec().target);
  for (const Config& config : configs)
    for (const cache::BinaryKey& key : store.binary_keys(job.program->recipe(binding, config).digest()))
      if (key.target == machine || key.target == fmt::format("compute_{}", device.cc)) store.keep_binary(key);
}

}  // namespace autotune::tuner
