#include "tuner/fleet/explain.hpp"

#include "cli/commands/guards.hpp"
#include "cli/commands/results.hpp"
#include "cli/commands/trials.hpp"
#include "tuner/measure/gpu.hpp"
#include "tuner/problem/json_values.hpp"

namespace autotune::cli {
namespace {

using tuner::text_of;

json::object key_json(const cache::TuningKey& key) {
  return {{"device", key.gpu},
          {"cc", key.cc},
          {"sm_count", key.sm_count},
          {"driver", key.driver},
          {"problem", tuner::json_or_null(key.problem)}};
}

json::object explanation_json(const tuner::Program& program, const tuner::Binding& binding,
                              const tuner::Explanation& found) {
  const tuner::Spec& spec = program.spec();
  json::array passed_over, near_misses;
  const auto optional_guard = [&](const std::optional<tuner::GuardReport>& guard) {
    return guard ? json::value(guard_json(spec, *guard)) : json::value();
  };
  for (const tuner::PassedOver& entry : found.passed_over)
    passed_over.push_back({{"config", tuner::config_json(spec, entry.config)},
                           {"status", entry.status},
                           {"reason", entry.reason},
                           {"guard", optional_guard(entry.guard)}});
  for (const tuner::NearMiss& miss : found.near_misses) {
    json::array differences;
    for (const cache::Difference& one : miss.differences)
      differences.push_back({{"field", one.field}, {"stored", one.stored}, {"wanted", one.wanted}});
    near_misses.push_back({{"entry", miss.entry},
                           {"config", tuner::json_or_null(miss.config)},
                           {"differences", std::move(differences)}});
  }
  const auto& choice = found.choice;
  json::object object = key_json(program.tuning_key(binding));
  object.insert(
      {{"kernel", spec.name},
       {"config", choice ? json::value(tuner::config_json(spec, choice->config)) : json::value()},
       {"origin", choice ? json::value(text_of(choice->origin).name) : json::value()},
       {"time_ms", tuner::number_or_null(choice ? choice->time_ms : std::nullopt)},
       {"tuned_at", choice && choice->tuned_at ? json::value(key_json(*choice->tuned_at)) : json::value()},
       {"binary_cached", choice && found.has_binary},
       {"miss", found.miss},
       {"guard", optional_guard(found.guard)},
       {"passed_over", std::move(passed_over)},
       {"near_misses", std::move(near_misses)}});
  return object;
}

void print_explanation(Terminal& terminal, const tuner::Binding& binding, const tuner::Explanation& found) {
  const tuner::Spec& spec = binding.spec();
  terminal.line(heading(spec, binding.sizes(), binding.device()));
  if (found.work == tuner::Work::none)
    return terminal.line("  The problem is empty, so nothing is launched.");
  std::vector<Row> rows;
  if (const auto& choice = found.choice) {
    rows = {
        {"runs", choice->origin == Origin::reference ? spec.reference.value().kernel
                                                     : tuner::config_text(spec, choice->config)},
        {"origin", fmt::format("{}: {}", text_of(choice->origin).name, text_of(choice->origin).meaning)},
        {"binary", found.has_binary ? "in the cache" : "not in the cache, so the first launch compiles it"}};
    if (const auto& key = choice->tuned_at)
      rows.push_back(
          {"tuned at",
           fmt::format("{} on {}, driver {}{}", settings_text(tuner::json_or_null(key->problem)), key->gpu,
                       key->driver, choice->time_ms ? ": " + time_text(*choice->time_ms) : "")});
  }
  if (found.guard) std::ranges::move(guard_rows(*found.guard, "guard"), std::back_inserter(rows));
  for (const tuner::PassedOver& entry : found.passed_over) {
    rows.push_back({"passed over", tuner::config_text(spec, entry.config) + ": " + headline(entry.reason)});
    if (entry.guard && !entry.guard->lessons.empty())
      std::ranges::move(guard_rows(*entry.guard, "its guard"), std::back_inserter(rows));
  }
  for (const tuner::NearMiss& miss : found.near_misses) {
    rows.push_back({"nearest", fmt::format("the {} {}, whose key differs in", miss.entry,
                                           settings_text(tuner::json_or_null(miss.config)))});
    for (const cache::Difference& one : miss.differences)
      rows.push_back({"", fmt::format("  {}: '{}' there, '{}' here", one.field, one.stored, one.wanted)});
  }
  terminal.table(rows);
  if (found.miss && !found.untuned)
    terminal.line("`autotune verify`, with the same flags, checks the winner here.");
  if (const tuner::Objective& objective = binding.spec().objective; found.choice && found.untuned)
    terminal.line(fmt::format("{}`autotune tune` or `autotune warm` finds an exact winner{}.",
                              found.near_misses.empty() && !found.choice->tuned_at
                                  ? objective.limits_error()
                                        ? "The cache has no winner that keeps to this limit on the error. "
                                        : "The cache has no winner for a kernel of this name. "
                                  : "",
                              objective.text().empty() ? "" : ", with --objective " + objective.text()));
}

void add_explain_flags(po::options_description& flags) {
  add_spec_flags(flags);
  add_alignment_flag(flags);
  add_aim_flags(flags);
  add_device_flag(flags);
  add_cache_flag(flags);
}

int run_explain(const Invocation& call) {
  const tuner::Program program = with_aim_flags(call, tuner::Program(call.spec()));
  const std::vector<tuner::Sizes> problems = call.problems(program.spec());
  const jit::Device device = tuner::Gpu(call.gpu(), call.stop).device();
  int status = 0;
  for (const tuner::Sizes& sizes : problems) {
    const tuner::Binding binding(program.spec(), device, sizes);
    const tuner::Explanation found = tuner::explain(program, device, case_of_flags(call, binding),
                                                    call.environment, call.warn(), call.stop);
    if (call.has("json"))
      call.terminal.object(explanation_json(program, binding, found));
    else
      print_explanation(call.terminal, binding, found);
    if (found.choice || found.work == tuner::Work::none) continue;
    call.terminal.note("no configuration can run here, so a launch would fail");
    status = 1;
  }
  return status;
}

}  // namespace

const Command kExplain{"explain", "SPEC", "say which configuration a launch would get, and why",
                       add_explain_flags, run_explain};

}  // namespace autotune::cli
