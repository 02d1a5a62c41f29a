// What tuning has found, for people and as JSON.
#pragma once

#include "cli/commands/guards.hpp"
#include "tuner/tune/tuner.hpp"

namespace autotune::cli {

/// The run, as runs.hpp describes it.
json::object result_json(const tuner::Program& program, const tuner::TuneResult& result);

void print_result(Terminal& terminal, const tuner::Program& program, const tuner::TuneResult& result);

/// One table for the problems of an objective that has shapes.
void print_together(Terminal& terminal, const tuner::Spec& spec,
                    const std::vector<tuner::TuneResult>& results);

/// Tunes each problem of `operand`, or all of them together if its objective has shapes. `done` gets each
/// result.
void tune_operand(const Invocation& call, tuner::Tuner& tuner, const Operand& operand,
                  const tuner::TuneOptions& options,
                  const std::function<void(const tuner::TuneResult&)>& done);

/// "BLOCK=256 UNROLL=4", from a JSON object; "-" for an empty one.
std::string settings_text(const json::value& settings);

/// A figure of a trial with its unit, by its name in the JSON.
std::string metric_text(std::string_view metric, double value);

}  // namespace autotune::cli
