// Running checks. Choosing and preparing their data is in checker_data.cpp.
#include "tuner/check/checker.hpp"

#include <algorithm>

#include "tuner/measure/rules.hpp"
#include "tuner/search/space.hpp"

namespace autotune::tuner {
namespace {

using Result = Attempt::Result;

constexpr std::size_t kMostDefaultFaults = 8;

Attempt remembered(const Check& check) {
  return {check.passed()   ? Result::passed
          : check.failed() ? Result::failed
                           : Result::reference_failed,
          check};
}

/// The median magnitude of so few elements may be small by chance, and with it their tolerance.
bool has_few_elements(const OutputSummary& output) { return output.floating && output.count < 32; }

}  // namespace

double growth_between(const Sizes& from, const Sizes& to) {
  double growth = 1;
  for (std::size_t i = 0; i < to.size(); ++i)
    growth *= std::max(1.0, static_cast<double>(to[i] + 1) / static_cast<double>(from[i] + 1));
  return growth;
}

Checker::Checker(Tools tools, Subject subject, std::vector<Config> stand_ins)
    : tools_(tools),
      subject_(std::move(subject)),
      stand_ins_(std::move(stand_ins)),
      own_(case_of(spec(), subject_.sizes, subject_.workload)),
      default_(default_config(bind(own_))),
      probes_(build_probes(tools.builder)),
      listed_data_(subject_.real() && !spec().verify_sizes.empty() ? file_data_name(spec()) : subject_.data) {
  adopt_range(subject_.workload);
}

void Checker::adopt_range(const Workload& workload) {
  for (const View& view : workload.views)
    if (view.refill.ordinary) range_ = {view.refill.low, view.refill.high};
}

Case Checker::plain_case(Case at) const {
  const std::vector<Trait> traits = traits_of(spec());
  for (std::size_t i = 0; i < traits.size(); ++i)
    if (traits[i].is_alignment() && at.traits[i] == kSnug) at.traits[i] = 16;
  return at;
}

Binding Checker::bind(const Case& at) const { return bind_case(spec(), tools_.gpu.device(), plain_case(at)); }

bool Checker::allows(const Config& config, const Case& wanted) const {
  try {
    const Binding binding = bind(wanted);
    const auto lacks_a_local = [&](const Step* step) {
      return binding.local_violation(*step, config).has_value();
    };
    const auto overlaps_itself = [&](const Argument& argument) {
      return argument.written() && binding.gaps(argument) < 0;
    };
    return binding.allows(config) && std::ranges::none_of(binding.steps(config), lacks_a_local) &&
           (wanted.sizes == own_.sizes || std::ranges::none_of(spec().arguments, overlaps_itself));
  } catch (const Error&) {
    return false;  // The spec's author never meant these sizes.
  }
}

bool Checker::is_the_reference(const Config& config) const {
  return !spec().reference && stand_ins_.empty() && config == stated_default(bind(own_));
}

Config Checker::reference_for(const Config* config, const Case& at) const {
  if (spec().reference) return stand_ins_.empty() ? default_ : stand_ins_.front();
  if (stand_ins_.empty()) return at == own_ ? default_ : default_config(bind(at));
  return config != nullptr && *config == stand_ins_.front() ? stand_ins_.back() : stand_ins_.front();
}

std::optional<Plan> Checker::plan_of(const Config& config, const Case& at, bool as_reference) {
  const Binding binding = bind(at);
  const bool dedicated = as_reference && spec().reference.has_value();
  if (!dedicated && !binding.allows(config)) return std::nullopt;
  const Steps steps = dedicated ? Steps{&*spec().reference} : binding.steps(config);
  Trial trial{{}, config};
  trial.apply_limits(binding, steps);
  if (!trial.ok()) return std::nullopt;
  return make_plan(tools_.gpu, binding,
                   CandidateBuilder{tools_.program, tools_.builder}.build_now(binding, config, steps), trial);
}

/// Empty if `reference` has run as it did at the own case.
std::string Checker::trouble_with(const Measurement& reference, const Prepared& prepared) const {
  if (!reference.ok() || prepared.padded) return reference.reason;
  for (const OutputSummary& output : reference.outputs) {
    const auto own = std::ranges::find(own_reference_.outputs, output.name, &OutputSummary::name);
    if (own == own_reference_.outputs.end() || own->nans + own->unwritten > 0 ||
        output.nans + output.unwritten == 0)
      continue;
    if (output.floating || output.unwritten > output.count / 64)  // A small integer is poison by chance.
      return fmt::format("it leaves {} of the {} elements of '{}' unwritten or NaN",
                         output.nans + output.unwritten, output.count, output.name);
  }
  return {};
}

Seconds Checker::deadline(const Prepared& prepared, double known_ms) const {
  return tools_.timeout.value_or(
      launch_deadline(known_ms, static_cast<double>(prepared.stage.workload.bytes())));
}

const Measurement& Checker::stage_reference(const Prepared& prepared, const Config& reference,
                                            const Plan& plan) {
  const Staging& staging = prepared.stage.workload.staging;
  auto wanted =
      std::tuple(prepared.at, prepared.data, prepared.method, staging.at_edge, staging.alternates, reference);
  if (tools_.gpu.workload() == staged_as_ && staged_ == wanted) return staged_reference_;
  // A reference may loop for ever where it was never meant to run, as on a step of 0.
  const double growth = growth_between(own_.sizes, prepared.at.sizes);
  const Seconds limit =
      prepared.method == Method::listed
          ? kReferenceDeadline
          : std::min(kReferenceDeadline, launch_deadline(reference_ms() * growth * growth, 0));
  staged_as_ = 0;
  tools_.gpu.set_workload(prepared.stage);
  staged_reference_ = tools_.gpu.set_reference({plan, false}, std::max(limit, deadline(prepared, 0)));
  staged_ = std::move(wanted);
  staged_as_ = tools_.gpu.workload();
  return staged_reference_;
}

/// Whether a default that has failed at the own case is still to be the judge at `at`. It is wherever it
/// runs, since its stand-ins may share a bug. It is taken to fault again at sizes that are as large and as
/// ragged.
bool Checker::needs_default(const Case& at) const {
  const auto is_as_hard = [&](const Sizes& faulted) {
    return std::ranges::equal(faulted, at.sizes, [](std::int64_t there, std::int64_t here) {
      return here >= there && (here & -here) <= (there & -there);
    });
  };
  return !stand_ins_.empty() && !spec().reference && !subject_.workload.has_expected() &&
         at.sizes != own_.sizes && std::ranges::none_of(default_faults_, is_as_hard);
}

/// Returns the default's launch, which is now the reference, unless that has failed by its own doing.
std::optional<Plan> Checker::stage_default(const Prepared& prepared) {
  const Config config = default_config(bind(prepared.at));
  std::optional<Plan> plan = plan_of(config, prepared.at, true);
  if (!plan) return std::nullopt;
  const std::size_t faults = tools_.gpu.faults();
  const Measurement& outcome = stage_reference(prepared, config, *plan);
  if (outcome.spoilt() || trouble_with(outcome, prepared).empty()) return plan;
  if (tools_.gpu.faults() > faults) default_faults_.push_back(prepared.at.sizes);
  return std::nullopt;
}

Attempt Checker::run(const Config& config, const Prepared& prepared, Flaw& flaw) {
  Attempt found{Result::ruled_out, {prepared.at, prepared.method, prepared.data}};
  const auto plan = plan_of(config, prepared.at, false);
  if (!plan) return found;
  const bool listed = prepared.method == Method::listed;
  std::optional<Plan> reference_plan;
  if (needs_default(prepared.at)) {
    // Each fault costs a worker, and no stand-in may judge where the default might have run.
    if (default_faults_.size() >= kMostDefaultFaults && !listed) return {Result::no_evidence, found.check};
    reference_plan = stage_default(prepared);
  }
  if (!reference_plan) {
    const Config reference_config = reference_for(&config, prepared.at);
    reference_plan = plan_of(reference_config, prepared.at, true);
    if (reference_plan) stage_reference(prepared, reference_config, *reference_plan);
  }
  const Measurement reference =
      reference_plan ? staged_reference_ : Measurement{Status::over_limit, "it cannot be launched"};
  const auto conclude = [&](Result result, std::string reason) {
    found.result = result;
    found.check.reason = std::move(reason);
    return found;
  };
  if (reference.spoilt()) return conclude(Result::no_evidence, {});
  if (reference.status == Status::over_limit && !listed) return found;
  if (std::string trouble = listed && reference.ok() ? "" : trouble_with(reference, prepared);
      !trouble.empty())
    return conclude(Result::reference_failed, std::move(trouble));
  const bool telling =
      reference.outputs.empty() || std::ranges::any_of(reference.outputs, &OutputSummary::telling);
  if (!telling && !listed) return conclude(Result::no_evidence, {});

  const Seconds limit = deadline(prepared, reference.first_ms());
  const Measurement measurement = tools_.gpu.run({*plan}, limit);
  flaw = measurement.flaw;
  if (measurement.status == Status::over_limit) return found;
  if (measurement.spoilt() || (measurement.ok() && !telling)) return conclude(Result::no_evidence, {});
  if (flaw == Flaw::mismatch && !listed && !prepared.stage.workload.has_expected())
    if (const Measurement again = tools_.gpu.run({*reference_plan}, limit); again.flaw == Flaw::mismatch)
      return conclude(Result::reference_failed, "it differs from itself: " + again.reason);
  found.check.status = measurement.status;
  if (measurement.ok()) found.kernel_ms = reference.first_ms() + measurement.first_ms();
  return conclude(measurement.ok() ? Result::passed : Result::failed, measurement.reason);
}

/// Runs a failed check again in another way, where that can tell more.
void Checker::look_closer(const Config& config, const Prepared& prepared, Flaw flaw, Attempt& found) {
  Prepared other = prepared;
  Staging& staging = other.stage.workload.staging;
  if (flaw == Flaw::mismatch && !staging.alternates &&
      std::ranges::any_of(staged_reference_.outputs, has_few_elements)) {
    staging.alternates = true;
    found = run(config, other, flaw);
    if (found.passed()) found = run(config, other, flaw);  // On the other version of the data.
  }
  const std::vector<Trait> traits = traits_of(spec());
  bool aligned = true;
  Case fully_aligned = prepared.at;
  for (std::size_t i = 0; i < traits.size(); ++i) {
    if (!traits[i].is_alignment() || prepared.at.traits[i] == 0) continue;
    aligned = aligned && prepared.at.traits[i] >= 16;
    fully_aligned.traits[i] = kFullAlignment;
  }
  if (flaw != Flaw::out_of_bounds || !staging.at_edge || !aligned) return;
  staging.at_edge = false;
  const Attempt padded = run(config, other, flaw);
  if (padded.check.status == Status::wrong_result) found.check.reason = padded.check.reason;
  if (padded.failed()) return;
  // It reads past the end of a buffer, which a greater alignment would only hide.
  found.check.at = std::move(fully_aligned);
  found.check.reason = "it reads past the end of a buffer: " + found.check.reason;
}

Attempt Checker::attempt(const Config& config, const Prepared& prepared, const Guard* known) {
  for (const Check& check : tools_.logbook.checks(config))
    if (check.at == prepared.at && check.method == prepared.method && check.data == prepared.data &&
        check.status != Status::timeout)
      return remembered(check);
  if (known != nullptr && known->judge(prepared.at.view()) == Evidence::covered)
    return {Result::passed, {prepared.at}};

  const std::size_t faults = tools_.gpu.faults();
  Attempt found{Result::ruled_out, {prepared.at, prepared.method, prepared.data}};
  try {
    Flaw flaw = Flaw::other;
    found = run(config, prepared, flaw);
    found.misaligned = flaw == Flaw::misaligned;
    if (found.failed() && prepared.method == Method::probe) look_closer(config, prepared, flaw, found);
  } catch (const Error& error) {
    // A probe may ask for more memory than there is, or for sizes at which the spec's expressions fail.
    if (prepared.method == Method::listed || error.kind() == Error::Kind::cancelled) throw;
    return {Result::ruled_out, {prepared.at, prepared.method, prepared.data, {}, error.what()}};
  }
  found.faulted = tools_.gpu.faults() > faults;
  if (prepared.method == Method::listed && found.result == Result::reference_failed) return found;
  if (prepared.method == Method::listed || found.result <= Result::reference_failed)
    tools_.logbook.add(config, found.check);
  if (found.check.at != prepared.at)
    tools_.logbook.add(config,
                       {prepared.at, prepared.method, prepared.data, found.check.status, found.check.reason});
  return found;
}

Attempt Checker::check_own(const Config& config) {
  Attempt found{Result::no_evidence, {own_}};
  if (!blindness().empty()) return found;
  for (const Prepared& prepared : own_data_) {
    Attempt one = attempt(config, prepared, nullptr);
    // It may need more than the 16 bytes that a buffer at the edge has.
    if ((one.failed() || one.result == Result::ruled_out) && one.check.at == prepared.at)
      if (const auto exact = own_prepared(prepared.stage.workload, prepared.data, false);
          exact && exact->at != prepared.at)
        one = attempt(config, *exact, nullptr);
    if (one.failed()) return one;
    if (!found.passed()) found = std::move(one);
  }
  if (Flaw flaw = Flaw::other; blind_data_ && found.passed())
    if (Attempt one = run(config, *blind_data_, flaw); one.failed() && flaw == Flaw::mismatch) {
      tools_.logbook.add(config, one.check);
      return one;
    }
  return found;
}

std::vector<Checker::Listed> Checker::listed_problems() const {
  std::vector<Listed> listed;
  for (const Sizes& sizes : spec().verify_sizes) {
    listed.push_back({sizes});
    if (spec().verify_misaligned) listed.push_back({sizes, Listed::misaligned});
  }
  // No probe will leave the optional buffers out.
  if (spec().constraints_complete && std::ranges::any_of(spec().arguments, &Argument::is_optional))
    for (const Sizes& sizes : !spec().verify_sizes.empty() || subject_.real()
                                  ? spec().verify_sizes
                                  : std::vector<Sizes>{own_.sizes})
      listed.push_back({sizes, Listed::absent});
  return listed;
}

Case Checker::listed_case(const Listed& listed) const {
  Case wanted = described_case({spec(), tools_.gpu.device(), listed.sizes});
  const std::vector<Trait> traits = traits_of(spec());
  for (std::size_t i = 0; i < traits.size(); ++i) {
    if (listed.buffers == Listed::misaligned && traits[i].is_alignment())
      wanted.traits[i] = traits[i].type.alignment();
    if (listed.buffers == Listed::absent && spec().arguments[traits[i].argument].is_optional())
      wanted.traits[i] = 0;
  }
  return wanted;
}

/// The listed problems may take other steps than the search did, and those can all compile at once.
void Checker::start_listed_builds(const std::vector<Config>& configs) {
  const Binding own = bind(own_);
  for (const Listed& listed : listed_problems()) {
    const Case wanted = listed_case(listed);
    const Binding binding = bind(wanted);
    for (const Config& config : configs)
      for (const Step* step : allows(config, wanted) ? binding.steps(config) : Steps())
        if (!contains(own.steps(config), step))
          tools_.builder.build(tools_.program.recipe(*step, binding, config), [](const SharedBinary&) {});
  }
}

void Checker::start_builds(const Config& config) {
  if (spec().steps.size() == 1) return;
  for (const jit::Recipe& recipe : tools_.program.possible_recipes(bind(own_), config))
    tools_.builder.build(recipe, [](const SharedBinary&) {});
}

Attempt Checker::check_listed(const Config& config, const Listed& listed) {
  const Sizes& sizes = listed.sizes;
  const Binding binding(spec(), tools_.gpu.device(), sizes);
  const Case wanted = listed_case(listed);
  if (binding.work(config) == Work::none || !bind(wanted).allows(config)) {
    tools_.logbook.add(config, {wanted, Method::listed, listed_data_});  // So that it is not asked for again.
    return {};
  }
  Workload workload = make_workload(binding);
  set_ordinary_range(workload, range_.first, range_.second);
  arrange(spec(), wanted, workload);
  workload.staging.probe = true;
  const Case at = case_of(spec(), sizes, workload);
  Attempt found =
      attempt(config, {at, {probes_, std::move(workload)}, listed_data_, Method::listed}, nullptr);
  constexpr std::array kHow{"", " with misaligned buffers", " without the optional buffers"};
  const std::string where = fmt::format("at {}{}", sizes_text(spec(), sizes), kHow.at(listed.buffers));
  if (found.result == Result::reference_failed && !found.check.reason.empty()) {
    if (spec().reference)
      fail_input("{}: verify.reference: the kernel {} failed {}: {}", spec().origin, spec().reference->kernel,
                 where, found.check.reason);
    fail_input(
        "{}: verify.problems: the default configuration cannot run {} ({}), so nothing can be checked there; "
        "name a verify.reference",
        spec().origin, where, found.check.reason);
  }
  found.check.reason = fmt::format("{}: {}", where, found.check.reason);
  return found;
}

std::vector<std::optional<Check>> Checker::check_listed(const std::vector<Config>& configs) {
  std::vector<std::optional<Check>> failures(configs.size());
  if (spec().steps.size() > 1) start_listed_builds(configs);
  for (const Listed& listed : listed_problems())
    for (std::size_t i = 0; i < configs.size(); ++i)
      if (Attempt found = failures[i] ? Attempt() : check_listed(configs[i], listed); found.failed())
        failures[i] = std::move(found.check);
  return failures;
}

Attempt Checker::probe(const Config& config, const Case& wanted, const Guard* known) {
  if (!blindness().empty() || !allows(config, wanted)) return {};
  const std::optional<Prepared> prepared = prepare(wanted);
  return prepared ? attempt(config, *prepared, known) : Attempt();
}

std::optional<std::pair<Stage, Plan>> Checker::rehearsal(const Config& config, const Case& at) {
  if (!blindness().empty()) return std::nullopt;
  std::optional<Prepared> prepared =
      at.sizes == own_.sizes ? own_prepared(own_data_.front().stage.workload, {}, false) : prepare(at);
  auto plan = prepared ? plan_of(config, prepared->at, false) : std::nullopt;
  if (!plan) return std::nullopt;
  prepared->stage.workload.staging.at_edge = false;
  return std::pair(std::move(prepared->stage), std::move(*plan));
}

}  // namespace autotune::tuner
