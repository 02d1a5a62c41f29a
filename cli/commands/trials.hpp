#pragma once

#include "cli/commands/terminal.hpp"

// How the commands show trials.
namespace autotune::cli {

json::object trial_json(const tuner::Spec& spec, const tuner::Trial& trial);

/// For each kind of failure, its count and its first few configurations, each with its reason.
std::vector<Row> failure_rows(const tuner::Spec& spec, const std::vector<tuner::Trial>& trials);

/// "axpy at n=1024 on NVIDIA H200 (...)".
std::string heading(const tuner::Spec& spec, const tuner::Sizes& sizes, const jit::Device& device);

}  // namespace autotune::cli
