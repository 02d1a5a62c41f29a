#include "tuner/measure/reference.hpp"

#include <algorithm>

namespace autotune::tuner {
namespace {

/// Signed terms can cancel in a divisor. An output's largest element is then many times its usual one, and
/// variants that add in another order differ there.
constexpr double kSuspectSpread = 100;

Bits nans_of(const Measurement& reference) {
  Bits nans = 0;
  for (const OutputSummary& output : reference.outputs) nans += output.nans;
  return nans;
}

double spread_of(const Measurement& reference) {
  double spread = 0;
  for (const OutputSummary& output : reference.outputs)
    spread = std::max(spread, output.floating ? output.spread : 0);
  return spread;
}

bool may_need_positive(const Measurement& reference, bool doubt_signs) {
  if (reference.ok()) return nans_of(reference) > 0 || spread_of(reference) > kSuspectSpread;
  return reference.flaw == Flaw::not_a_number ||
         (doubt_signs && reference.status != Status::over_limit && !reference.spoilt());
}

bool is_sounder(const Measurement& positive, const Measurement& with_signs) {
  return positive.ok() &&
         (!with_signs.ok() || nans_of(positive) < nans_of(with_signs) ||
          (nans_of(positive) == nans_of(with_signs) && 4 * spread_of(positive) < spread_of(with_signs)));
}

double share_left(const OutputSummary& output) {
  return 1 - static_cast<double>(output.changed) / static_cast<double>(output.count);
}

}  // namespace

std::string probes_image(const Builder& builder, const jit::Binary& binary) {
  if (!binary.ok())
    fail_environment("{} cannot compile autotune's own kernels: {}", builder.pool().toolkit().describe(),
                     binary.log);
  return binary.image;
}

std::vector<std::string> build_probes(Builder& builder) {
  return mapped(probes_recipes(builder.pool().jobs()),
                [&](const jit::Recipe& recipe) { return probes_image(builder, *builder.build_now(recipe)); });
}

std::string blindness_of(const Measurement& reference, const Workload& workload) {
  const std::vector<OutputSummary>& outputs = reference.outputs;
  if (outputs.empty() && !workload.judge) return {};  // The spec asks for no comparison.
  if (!workload.judge && std::ranges::none_of(outputs, &OutputSummary::telling))
    return "the reference changes no output, so a launch that did nothing would pass";
  if (reference.constant_inputs) return "every input holds one value throughout";
  const bool has_input =
      std::ranges::any_of(workload.views, [](const View& view) { return !view.written && view.count > 0; });
  if (has_input && !workload.judge && std::ranges::all_of(outputs, [](const OutputSummary& output) {
        return output.constant || !output.telling;
      }))
    return "the reference gives one value throughout";
  return {};
}

Measurement run_reference(Gpu& gpu, Stage& stage, const Plan& plan, Seconds limit, bool doubt_signs) {
  const auto run = [&](const Stage& staged) {
    gpu.set_workload(staged);
    return gpu.set_reference({plan}, limit);
  };
  Measurement chosen = gpu.set_reference({plan}, limit);
  bool staged = true;
  const auto try_range = [&](double low, double high, const auto& is_better) {
    Stage other = stage;
    if (!set_ordinary_range(other.workload, low, high)) return;
    Measurement measurement = run(other);
    staged = is_better(measurement);
    if (staged) std::tie(stage, chosen) = std::pair(std::move(other), std::move(measurement));
  };
  const auto is_blind = [&](const Measurement& measurement) {
    return !blindness_of(measurement, stage.workload).empty();
  };
  const auto sees = [&](const Measurement& measurement) {
    return measurement.ok() && !is_blind(measurement) && nans_of(measurement) <= nans_of(chosen);
  };
  if (may_need_positive(chosen, doubt_signs))
    try_range(0, 1, [&](const Measurement& positive) { return is_sounder(positive, chosen); });
  for (const auto& [low, high] : {std::pair(-256, 256), std::pair(0, 256), std::pair(0, 1)})
    if (chosen.ok() && !chosen.constant_inputs && is_blind(chosen)) try_range(low, high, sees);
  if (!staged && !chosen.ok()) gpu.set_workload(stage);
  return staged || !chosen.ok() ? chosen : run(stage);
}

double unwritten_share(const Measurement& reference) {
  double share = 0;
  for (const OutputSummary& output : reference.outputs) share = std::max(share, share_left(output));
  return share;
}

std::vector<std::string> doubts_about(const Measurement& reference) {
  std::vector<std::string> doubts;
  for (const OutputSummary& output : reference.outputs) {
    const auto say = [&](Bits count, std::string_view how) {
      doubts.push_back(
          fmt::format("the reference leaves {} of the {} elements of '{}' ({:.4g}%) {}, and variants must do "
                      "the same; if it should not, check the grid and the inputs' sizes",
                      count, output.count, output.name,
                      100 * static_cast<double>(count) / static_cast<double>(output.count), how));
    };
    if (output.floating && output.nans + output.unwritten > 0)
      say(output.nans + output.unwritten, "unwritten or NaN");
    else if (output.changed > 0 && share_left(output) > (output.unwritten > 0 ? 0.1 : 0.9))
      say(output.count - output.changed, output.unwritten > 0 ? "unwritten" : "unchanged");
  }
  return doubts;
}

}  // namespace autotune::tuner
