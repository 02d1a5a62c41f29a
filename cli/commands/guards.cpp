#include "cli/commands/guards.hpp"

#include "base/text.hpp"
#include "tuner/formats/load.hpp"
#include "tuner/measure/capture.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/tune/tuner.hpp"

namespace autotune::cli {
namespace {

json::array texts_json(const std::vector<std::string>& texts) {
  json::array array(texts.begin(), texts.end());
  return array;
}

std::int64_t alignment_from(const tuner::Value& value, const std::string& text) {
  if (!value.is_integer() || value.integer() < 1 ||
      !std::has_single_bit(static_cast<std::uint64_t>(value.integer())))
    fail_input("--alignment {}: expected bytes, a power of two, such as 4 for all buffers or x=4,y=16", text);
  return std::min(value.integer(), tuner::kFullAlignment);
}

}  // namespace

json::object guard_json(const tuner::Spec& spec, const tuner::GuardReport& guard) {
  json::array lessons;
  for (const tuner::Lesson& lesson : guard.lessons)
    lessons.push_back(
        {{"text", lesson.text},
         {"constraint", lesson.constraint.empty() ? json::value() : json::value(lesson.constraint)}});
  return {{"config", tuner::config_json(spec, guard.config)},
          {"covers", guard.covers},
          {"checks", texts_json(guard.checks)},
          {"lessons", std::move(lessons)}};
}

void add_findings(const tuner::Spec& spec, const tuner::Findings& findings, json::object& object) {
  json::array guards;
  for (const tuner::GuardReport& guard : findings.guards) guards.push_back(guard_json(spec, guard));
  object["checks"] = findings.guards.empty() ? json::array() : texts_json(findings.guards.front().checks);
  object["guards"] = std::move(guards);
  object["notes"] = texts_json(findings.notes);
}

std::vector<Row> guard_rows(const tuner::GuardReport& guard, const std::string& label) {
  std::vector<Row> rows{{label, guard.covers}};
  if (!guard.checks.empty()) rows.push_back({"checks", fmt::format("{}", fmt::join(guard.checks, ", "))});
  for (const tuner::Lesson& lesson : guard.lessons) {
    rows.push_back({"learnt", lesson.text});
    if (!lesson.constraint.empty())
      rows.push_back({"", fmt::format("The constraint \"{}\" would say so.", lesson.constraint)});
  }
  return rows;
}

void print_guards(Terminal& terminal, const tuner::Spec& spec,
                  const std::vector<tuner::GuardReport>& guards) {
  for (const tuner::GuardReport& guard : guards) {
    terminal.line(tuner::config_text(spec, guard.config));
    terminal.table(guard_rows(guard, "runs for"));
  }
}

void add_aim_flags(po::options_description& flags) {
  flags.add_options()("tag", word("NAME"), "a kind of data, which has winners of its own");
  add_objective_flag(flags);
}

void add_alignment_flag(po::options_description& flags) {
  flags.add_options()("alignment", word("4|x=4,y=16"), "of all buffers or of some, in bytes (default: 256)");
}

tuner::Program with_aim_flags(const Invocation& call, tuner::Program program) {
  if (!call.environment.objective.empty()) program = program.with_objective(call.environment.objective);
  return call.has("tag") ? program.with_tag(call.text("tag")) : std::move(program);
}

Operand read_operand(const Invocation& call, const std::string& name) {
  const std::optional<tuner::Capture> capture = tuner::read_capture(name);
  for (const char* flag : {"problem", "set", "alignment"})
    if (capture && call.has(flag))
      fail_input("{}: a captured launch has its own sizes, constants and buffers; leave out --{}", name,
                 flag);
  Operand operand{with_aim_flags(
      call, capture ? capture->program : tuner::Program(tuner::load_spec(name, call.constants())))};
  if (call.has("problem"))
    operand.program = operand.program.with_shapes(call.problems(operand.program.spec()));
  const tuner::Spec& spec = operand.program.spec();
  operand.problems = capture ? std::vector<tuner::Sizes>(1, capture->sizes) : call.problems(spec);
  if (!capture && !spec.objective.over.empty())
    operand.problems = mapped(spec.objective.over, &tuner::WeightedSizes::sizes);
  if (capture) operand.workload = capture->workload;
  for (const tuner::Sizes& sizes : operand.problems) tuner::check_without_device(spec, sizes);
  return operand;
}

tuner::Case case_of_flags(const Invocation& call, const tuner::Binding& binding) {
  tuner::Case at = tuner::described_case(binding);
  if (!call.has("alignment")) return at;
  const std::string text = call.text("alignment");
  const std::vector<tuner::Trait> traits = tuner::traits_of(binding.spec());
  std::vector<std::string> buffers;
  for (const tuner::Trait& trait : traits)
    if (trait.is_alignment()) buffers.push_back(trait.name);
  const bool for_all = text.find('=') == std::string::npos;
  const tuner::Settings settings = for_all ? tuner::Settings{{"", tuner::value_of_word(trimmed(text))}}
                                           : tuner::parse_settings(text, "--alignment");
  for (const auto& [name, value] : settings) {
    if (!for_all && !contains(buffers, name))
      fail_input("--alignment {}: there is no buffer '{}'{}", text, name, suggestion(name, buffers));
    const std::int64_t alignment = alignment_from(value, text);
    for (std::size_t i = 0; i < traits.size(); ++i) {
      if (!traits[i].is_alignment() || (!for_all && traits[i].name != name)) continue;
      const std::int64_t least = traits[i].type.alignment();
      if (!for_all && alignment < least)
        fail_input("--alignment {}: the type of '{}' needs {} bytes", text, name, least);
      at.traits[i] = std::max(alignment, least);
    }
  }
  return at;
}

}  // namespace autotune::cli
