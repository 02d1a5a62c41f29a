// The data on which a Checker runs.
#include <algorithm>

#include "tuner/check/checker.hpp"

namespace autotune::tuner {
namespace {

Bits seed_for(const Case& at) {
  Bits seed = 0;
  for (const std::int64_t size : at.sizes) seed = seed * 31 + static_cast<Bits>(size);
  return (seed % 1021 + 1) << 16;
}

/// The sizes whose buffers have room for the integers of `wanted`, such as a stride that is twice the spec's.
Sizes sizes_with_room(const Binding& binding, const Case& wanted) {
  const Spec& spec = binding.spec();
  const std::vector<Trait> traits = traits_of(spec);
  Sizes sizes = wanted.sizes;
  for (std::size_t i = 0; i < traits.size(); ++i)
    for (std::size_t step = 0; step < 4 * traits[i].follows.size(); ++step) {
      const std::int64_t described = described_case({spec, binding.device(), sizes}).traits[i];
      if (described <= 0 || described >= wanted.traits[i]) break;
      sizes[traits[i].follows[step % traits[i].follows.size()]] *= 2;
    }
  return sizes;
}

bool has_more_buffers(const Spec& spec, const Case& wanted, const Case& own) {
  const std::vector<Trait> traits = traits_of(spec);
  for (std::size_t i = 0; i < traits.size(); ++i)
    if (spec.arguments[traits[i].argument].is_optional() && own.traits[i] == 0 && wanted.traits[i] != 0)
      return true;
  return false;
}

bool has_same_buffers(const Spec& spec, const Case& a, const Case& b) {
  return !has_more_buffers(spec, a, b) && !has_more_buffers(spec, b, a);
}

}  // namespace

const std::string& Checker::blindness() {
  try {
    if (!blindness_) choose_data();
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::cancelled) throw;
    if (own_data_.empty()) blindness_ = error.what();
  }
  return *blindness_;
}

Staging Checker::staging(Bits seed) const {
  return {.probe = true,
          .at_edge = snug_,
          .alternates = false,
          .keep_files = !generates(),
          .extremes = extremes_,
          .seed = seed};
}

std::optional<Checker::Prepared> Checker::own_prepared(Workload workload, std::string data, bool snug) const {
  // Away from the edge, the buffers lie just as the subject's do.
  if (snug_ && !arrange(spec(), snug ? made_snug(spec(), own_) : own_, workload)) return std::nullopt;
  workload.staging = staging(0);
  const Case at = case_of(spec(), own_.sizes, workload);
  return Prepared{at, {probes_, std::move(workload)}, std::move(data)};
}

/// Runs the reference at the own case, which may change the range of the floats in `prepared`.
Measurement Checker::try_data(Prepared& prepared, bool doubt_signs) {
  const Config config = reference_for(nullptr, prepared.at);
  tools_.gpu.set_workload(prepared.stage);
  const auto plan = plan_of(config, prepared.at, true);
  if (!plan) return {Status::over_limit, "it cannot be launched"};
  const Seconds limit = std::max(kReferenceDeadline, tools_.timeout.value_or(Seconds(0)));
  staged_reference_ = run_reference(tools_.gpu, prepared.stage, *plan, limit, doubt_signs);
  staged_ = {prepared.at, prepared.data, prepared.method, snug_, false, config};
  staged_as_ = tools_.gpu.workload();
  return staged_reference_;
}

/// Finds the most demanding staging of the own case under which the reference still runs. It tries few, since
/// each fault costs a new worker.
Measurement Checker::try_stagings(std::optional<Prepared>& own) {
  const auto fails = [&](Workload workload, bool snug, bool extremes, bool doubt_signs) {
    std::tie(snug_, extremes_) = std::pair(snug, extremes);
    own = own_prepared(std::move(workload), subject_.data, snug);
    staged_reference_ = own ? try_data(*own, doubt_signs) : Measurement{Status::over_limit};
    return !staged_reference_.ok() && staged_reference_.flaw != Flaw::not_a_number;
  };
  if (!fails(subject_.workload, true, true, false)) return staged_reference_;
  if (fails(subject_.workload, false, false, true) || !own) return staged_reference_;
  // The cause was the edge, the extremes or the signs.
  const Workload working = own->stage.workload;
  if (fails(working, true, false, false) && fails(working, false, true, false))
    fails(working, false, false, false);
  return staged_reference_;
}

void Checker::choose_data() {
  std::optional<Prepared> own;
  Measurement reference = try_stagings(own);
  const auto accept = [&](Prepared prepared, Measurement outputs) {
    adopt_range(prepared.stage.workload);
    if (own_data_.empty()) own_reference_ = std::move(outputs);
    own_data_.push_back(std::move(prepared));
    blindness_ = "";
  };
  blindness_ = reference.ok() ? blindness_of(reference, subject_.workload)
                              : "the reference fails: " + reference.reason;
  if (!own || (!reference.ok() && reference.flaw != Flaw::not_a_number)) return;
  if (blindness_->empty()) accept(*own, reference);
  if (spec().callback.judges) return;  // It knows only the caller's data.
  if (own_data_.empty() && subject_.real() && reference.ok())
    blind_data_ = own_prepared(own->stage.workload, subject_.data + " blind", false);

  // A caller's data may be weak in ways that do not show, as where half of it is zeros, so it is never alone.
  if (subject_.real() || subject_.workload.has_expected()) fills_ = Fills::other_floats;
  for (const Fills fills : {Fills::other_floats, Fills::other_numbers}) {
    if (!own_data_.empty() &&
        !(subject_.real() && fills == Fills::other_floats && spec().data_files().empty()))
      return;
    Prepared other = *own;
    // A launch whose own data is blind still counts as a launch, where only launches reach larger sizes.
    if (!own_data_.empty() || !subject_.real() || generates()) other.data = "";
    replace_inputs(bind(own_), fills, other.stage.workload);
    reference = try_data(other, true);
    if (!reference.ok() || !blindness_of(reference, other.stage.workload).empty()) continue;
    fills_ = fills;
    return accept(std::move(other), std::move(reference));
  }
}

std::optional<Case> Checker::usual_case(const Sizes& sizes) {
  Case wanted = own_;
  wanted.sizes = sizes;
  try {
    if (sizes != own_.sizes && generates())
      wanted.traits = described_case({spec(), tools_.gpu.device(), sizes}).traits;
  } catch (const Error&) {
    return std::nullopt;
  }
  blindness();
  const std::vector<Trait> traits = traits_of(spec());
  for (std::size_t i = 0; i < traits.size(); ++i)
    if (traits[i].is_alignment()) wanted.traits[i] = own_.traits[i] == 0 ? 0 : snug_ ? kSnug : kFullAlignment;
  return wanted;
}

std::optional<Checker::Prepared> Checker::prepare(const Case& wanted) const {
  const Prepared& own = generates() ? own_data_.back() : own_data_.front();
  Prepared prepared{.stage = {probes_}, .data = own.data};
  Workload& workload = prepared.stage.workload;
  try {
    const Binding binding = bind(wanted);
    const bool as_own = wanted.sizes == own_.sizes && same_integers(spec(), wanted, own_);
    if (spec().callback.judges && !(as_own && has_same_buffers(spec(), wanted, own_))) return std::nullopt;
    const Sizes room = as_own || !generates() ? wanted.sizes : sizes_with_room(binding, wanted);
    prepared.padded = room != wanted.sizes;
    if ((wanted.sizes == own_.sizes && !prepared.padded && !has_more_buffers(spec(), wanted, own_)) ||
        !generates()) {
      workload = own.stage.workload;
      if (wanted.sizes != own_.sizes && !shrink(binding, workload)) return std::nullopt;
      // Expected data holds for the spec's own integers alone.
      for (View& view : workload.views) view.expected = {};
    } else {
      workload = make_workload({spec(), tools_.gpu.device(), room}, fills_);
      set_ordinary_range(workload, range_.first, range_.second);
      if (subject_.real()) prepared.data = "";
    }
  } catch (const Error&) {
    return std::nullopt;  // The spec's author never meant these sizes.
  }
  if (!arrange(spec(), wanted, workload)) return std::nullopt;
  workload.staging = staging(seed_for(wanted));
  prepared.at = case_of(spec(), wanted.sizes, workload);
  return prepared;
}

}  // namespace autotune::tuner
