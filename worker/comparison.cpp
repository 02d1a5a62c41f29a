#include "worker/comparison.hpp"

#include <algorithm>

#include "worker/advice.hpp"

namespace autotune::tuner {
namespace {

constexpr double kBfloatTolerance = 1.6e-2;

/// Room for a long sum in another order, and far below what a wrong index or a lost term does.
double default_tolerance(Scalar type) {
  if (type.family != Scalar::floating) return 0;
  if (type.bytes == 1) return std::ldexp(1, -type.fraction_bits);  // One step.
  return type.fraction_bits == 52   ? 1e-10
         : type.fraction_bits == 23 ? 1e-4
         : type.fraction_bits == 10 ? 2e-3
                                    : kBfloatTolerance;
}

/// It leaves out the samples that are 0 or huge.
double median_magnitude(const Tally& tally) {
  std::vector<double> magnitudes;
  for (const double sample : tally.samples)
    if (std::abs(sample) > 0 && std::abs(sample) < 1e30) magnitudes.push_back(std::abs(sample));
  if (magnitudes.empty()) return 0;
  const auto middle = magnitudes.begin() + (std::ssize(magnitudes) - 1) / 2;
  std::ranges::nth_element(magnitudes, middle);
  return *middle;
}

Bits allowed_mismatches(const View& view) {
  return static_cast<Bits>(view.tolerance.mismatches * static_cast<double>(view.count - view.gaps));
}

/// Of partial sums, only the first element is compared, once it holds the total.
Bits compared_count(const View& view) { return view.summed ? 1 : view.count; }

/// Whether an element that holds poison was surely not written. Small integers take that value by chance.
bool poison_tells(const View& view) {
  return view.poisoned && (view.type.family == Scalar::floating || view.type.bytes >= 4);
}

}  // namespace

Comparison::Comparison(Prober& prober, Arena& arena, Buffers& buffers) : prober_(prober), buffers_(buffers) {
  for (const View& view : buffers.workload().views) {
    if (!view.compared()) continue;
    Output& output = outputs_.emplace_back(Output{&view});
    for (std::size_t phase = 0; phase < buffers.phases(); ++phase)
      output.phases[phase].address = arena.take(view.bytes()).address;
  }
}

Elements Comparison::expected_of(const Output& output) const {
  return {output.phases[buffers_.phase()].address, compared_count(*output.view), output.view->type};
}

void Comparison::add_up(const View& view) {
  double real = 0;
  Bits whole = 0;
  for (const Bits bits : prober_.read(buffers_.elements_of(view))) {
    real += decode(view.type, bits);
    whole += bits;
  }
  const Bits total = view.type.family == Scalar::floating ? encode_float(view.type, real) : whole;
  prober_.write({buffers_.span_of(view).address, 1, view.type}, {total});
}

void Comparison::sort(const Elements& elements) {
  prober_.write(elements, sorted(prober_.read(elements), elements.type));
}

/// Where the terms of a sum cancel, its error follows the size of the terms and not that of the result. So
/// the absolute tolerance follows a typical element. If the inputs are signed by our own choice, it follows a
/// large element, even where the spec states `atol`.
void Comparison::set_tolerance(Output& output, const Tally& tally) const {
  const Tolerance& stated = output.view->tolerance;
  output.median = std::max(buffers_.phase() == 0 ? 0 : output.median, median_magnitude(tally));
  output.largest = std::max(buffers_.phase() == 0 ? 0 : output.largest, double_of(tally.largest));
  output.relative = stated.relative.value_or(default_tolerance(output.view->type));
  output.large = std::max(buffers_.phase() == 0 ? 0 : output.large,
                          std::min(double_of(tally.largest), 8 * output.median));
  // An 8-bit float is coarse only by its last rounding, and its sums are no worse than those of bfloat16.
  const Scalar type = output.view->type;
  const bool coarse = type.family == Scalar::floating && type.bytes == 1 && !stated.relative;
  const double scale = coarse ? kBfloatTolerance : output.relative, least_step = coarse ? decode(type, 1) : 0;
  output.absolute = std::max(stated.absolute.value_or(std::max(scale * output.median, least_step)),
                             buffers_.signed_by_default() ? scale * output.large : 0);
  if (stated.bound == Bound::either) output.absolute = std::max(output.absolute, kLeastRelativeError);
}

void Comparison::keep(Measurement& measurement) {
  for (Output& output : outputs_) {
    const View& view = *output.view;
    const Elements expected = expected_of(output);
    const jit::DeviceSpan span{expected.address, expected.count * static_cast<Bits>(view.type.bytes)};
    prober_.fill(view.expected, buffers_.span_of(view));
    if (view.summed) add_up(view);
    prober_.copy(span.address, {buffers_.span_of(view).address, span.bytes});
    buffers_.protect(span, "far outside its buffers");

    const Tally tally = prober_.survey(expected);
    output.phases[buffers_.phase()] = {span.address, tally.hash};
    set_tolerance(output, tally);
    if (buffers_.phase() != 0) continue;
    const bool floating = view.type.family == Scalar::floating;
    const Bits poisoned = tally.poisoned - std::min<Bits>(tally.poisoned, view.gaps);
    measurement.outputs.push_back(
        {.name = view.name,
         .count = expected.count - view.gaps,
         .changed = expected.count - tally.poisoned,
         .unwritten = view.poisoned ? poisoned : 0,
         .nans = tally.nans + (floating && !view.poisoned ? poisoned : 0),
         .floating = floating,
         .constant = expected.count > 1 ? tally.different == 0 : tally.largest == 0,
         .spread = output.median > 0 ? double_of(tally.largest) / output.median : 0});
  }
  if (buffers_.phase() == 0) count_changed(measurement);
  buffers_.take_checksums();
}

/// Compares the outputs as they are before a launch with the right ones, unless poison has told already.
void Comparison::count_changed(Measurement& measurement) {
  std::vector<Finding> findings;
  if (std::ranges::any_of(outputs_, [](const Output& output) { return !output.view->poisoned; })) {
    buffers_.reset();
    queue();
    findings = prober_.collect(this->findings());
  }
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const View& view = *outputs_[i].view;
    OutputSummary& summary = measurement.outputs[i];
    if (!view.poisoned) summary.changed = findings[1 + i].count;
    summary.telling = summary.changed > (poison_tells(view) ? 0 : allowed_mismatches(view));
    const bool useless =
        summary.floating && (summary.nans + summary.unwritten == summary.count ||
                             (summary.changed > 0 && 10 * summary.nans > 9 * summary.count) ||
                             (view.poisoned && summary.nans > 0 && summary.nans >= summary.changed));
    if (!useless || !measurement.ok()) continue;
    measurement.status = Status::wrong_result;
    measurement.flaw = Flaw::not_a_number;
    measurement.reason = fmt::format(
        "it left {}all of '{}' unwritten or NaN. If it reads that buffer, give it access = \"inout\". A read "
        "past the end of an input gives NaN too, so check the inputs' sizes",
        summary.nans + summary.unwritten == summary.count ? "" : "nearly ", view.name);
  }
}

void Comparison::queue() {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    Output& output = outputs_[i];
    const View& view = *output.view;
    const Elements actual{buffers_.span_of(view).address, compared_count(view), view.type};
    Expected& expected = output.phases[buffers_.phase()];
    if (view.summed) add_up(view);
    if (view.tolerance.compare == Compare::any_order) {
      // Sorting is slow, and is needed only where the elements are not the very same.
      if (prober_.survey(actual).hash == expected.hash) continue;
      sort(actual);
      if (!std::exchange(expected.sorted, true)) {
        sort(expected_of(output));
        buffers_.unprotect(expected.address);
      }
    }
    prober_.compare(actual, expected.address, output.relative, output.absolute, view.tolerance.bound,
                    view.complex && !view.summed && view.tolerance.compare == Compare::elements, 1 + i);
  }
}

std::string Comparison::describe(const Output& output, const Finding& finding, std::size_t launches) const {
  const View& view = *output.view;
  const Bits index = ~finding.first_inverted;
  const auto element = [&](CUdeviceptr base) {
    const Bits bits = prober_.read({base + index * static_cast<Bits>(view.type.bytes), 1, view.type})[0];
    return view.poisoned && bits == poison_bits(view.type) ? "left unwritten"
                                                           : fmt::format("{:.9g}", decode(view.type, bits));
  };
  const std::string values = fmt::format("is {}{}{}", element(buffers_.span_of(view).address), kMismatchWords,
                                         element(expected_of(output).address));
  if (view.summed) return fmt::format("the total of {} {}", view.name, values);
  return fmt::format(
      "{}{}[{}] {} ({} wrong of {}){}", view.tolerance.compare == Compare::any_order ? "sorted, " : "",
      view.name, index, values, (finding.count + launches - 1) / launches, view.count,
      finding.largest == 0 ? ""
                           : fmt::format("; the largest difference is {:.3g}", double_of(finding.largest)));
}

void Comparison::judge(std::span<const Finding> findings, std::size_t launches, bool advise,
                       Measurement& measurement) {
  for (std::size_t i = 0; i < outputs_.size() && measurement.ok(); ++i) {
    const Output& output = outputs_[i];
    const View& view = *output.view;
    const Finding& finding = findings[1 + i];
    constexpr double kMostError = 1e30;  // JSON has no infinity.
    const double error = double_of(finding.farthest) / (std::isnormal(output.largest) ? output.largest : 1);
    measurement.error = std::max(measurement.error, std::min(error, kMostError));
    const bool skipped = poison_tells(view) && finding.unwritten > 0;
    const double share = static_cast<double>(finding.shares) / kWholeShare / static_cast<double>(launches);
    if (finding.count == 0 && share > 1)
      measurement = {Status::wrong_result,
                     fmt::format("the sum of the differences in {} is {:.3g}{}at most {:.3g}", view.name,
                                 share * output.absolute, kMismatchWords, output.absolute),
                     Flaw::mismatch};
    if (finding.count <= launches * allowed_mismatches(view) && !skipped) continue;
    measurement = {Status::wrong_result, describe(output, finding, launches), Flaw::mismatch};
    if (advise)
      measurement.advice =
          advice({view, prober_.read({buffers_.span_of(view).address, compared_count(view), view.type}),
                  prober_.read(expected_of(output)), output.relative, output.absolute,
                  finding.count / launches, double_of(finding.largest), skipped});
  }
}

}  // namespace autotune::tuner
