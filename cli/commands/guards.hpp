// What the checks have shown, for people and as JSON.
#pragma once

#include "cli/commands/command.hpp"

namespace autotune::cli {

json::object guard_json(const tuner::Spec& spec, const tuner::GuardReport& guard);

/// Adds `checks`, those of the first guard, `guards` and `notes`.
void add_findings(const tuner::Spec& spec, const tuner::Findings& findings, json::object& object);

/// Two columns: where `guard` lets its configuration run, under `label`, and its lessons.
std::vector<Row> guard_rows(const tuner::GuardReport& guard, const std::string& label);

/// A paragraph for each guard.
void print_guards(Terminal& terminal, const tuner::Spec& spec, const std::vector<tuner::GuardReport>& guards);

void add_aim_flags(po::options_description& flags);  ///< --tag and --objective.
void add_alignment_flag(po::options_description& flags);

/// `program` with any --tag and --objective.
tuner::Program with_aim_flags(const Invocation& call, tuner::Program program);

/// The case that the spec describes, with the alignments of --alignment.
tuner::Case case_of_flags(const Invocation& call, const tuner::Binding& binding);

/// What `tune` and `verify` work on: a spec at the sizes of --problem, or a captured launch.
struct Operand {
  tuner::Program program;
  std::vector<tuner::Sizes> problems;
  std::optional<tuner::Workload> workload;  ///< The arguments of a captured launch.

  /// Whether the winners of its problems are chosen together.
  [[nodiscard]] bool together() const { return program.spec().objective.has_shapes() && !workload; }
};

/// Throws the input Errors that show without a GPU.
Operand read_operand(const Invocation& call, const std::string& name);

}  // namespace autotune::cli
