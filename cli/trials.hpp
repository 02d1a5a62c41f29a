#pragma once

#include "cli/terminal.hpp"

// How `tune` and `compile` show trials.
namespace autotune::cli {

json::object trial_json(const tuner::Spec& spec, const tuner::Trial& trial);

/// For each kind of failure, its count and its first few configurations, each with its reason.
std::vector<Row> failure_rows(const tuner::Spec& spec, const std::vector<tuner::Trial>& trials);

}  // namespace autotune::cli
