#include "tuner/check/rehearsal.hpp"

#include "base/text.hpp"
#include "tuner/check/arrangement.hpp"

namespace autotune::tuner {
namespace {

void stage_unchecked(Gpu& gpu, Stage stage, bool at_edge) {
  stage.workload.staging = {.probe = true, .at_edge = at_edge, .alternates = false, .keep_files = true};
  stage.workload.judge = {};
  for (View& view : stage.workload.views) view.tolerance.compare = Compare::none;
  gpu.set_workload(std::move(stage));
}

/// Those of any size are the likeliest to be too short, since the others fit the launch's sizes.
std::string suspect_buffers(const Spec& spec, const Workload& workload) {
  const bool has_likely = std::ranges::any_of(spec.arguments, &Argument::has_any_size);
  std::vector<std::string> suspects;
  for (std::size_t i = 0; i < spec.arguments.size(); ++i)
    if (const Argument& argument = spec.arguments[i];
        has_likely ? argument.has_any_size() : argument.is_buffer())
      suspects.push_back(fmt::format(
          "'{}' has {}", argument.name,
          counted(static_cast<std::int64_t>(workload.views[workload.parameters[i].view].count), "element")));
  return fmt::format("{}", fmt::join(suspects, ", "));
}

void refuse_overrun(Gpu& gpu, const Binding& binding, const Plan& plan, Stage stage) {
  const Spec& spec = binding.spec();
  const auto run_at_edge = [&] {
    stage_unchecked(gpu, stage, true);
    const Measurement outcome = gpu.run({plan}, kReferenceDeadline);
    if (outcome.flaw == Flaw::out_of_bounds || outcome.flaw == Flaw::stray_write)
      fail_input(
          "{}: on a copy of the arguments{}, the kernel went out of bounds ({}). Check its integers and the "
          "lengths of its buffers: {}",
          spec.origin, binding.sizes().empty() ? "" : " at " + sizes_text(spec, binding.sizes()),
          outcome.reason, suspect_buffers(spec, stage.workload));
  };
  if (!arrange(spec, made_snug(spec, case_of(spec, binding.sizes(), stage.workload)), stage.workload)) return;
  run_at_edge();
  // A start that is aligned leaves some bytes after the end, and a buffer may be just one element short.
  bool moved = false;
  for (std::size_t i = 0; i < spec.arguments.size(); ++i) {
    if (!spec.arguments[i].has_any_size()) continue;
    Region& region = stage.workload.regions[stage.workload.views[stage.workload.parameters[i].view].region];
    const std::uint64_t flush = (0 - region.bytes) % kPlacement;
    moved = std::exchange(region.misalignment, flush) != flush || moved;
  }
  if (moved) run_at_edge();
}

/// Copies the elements that the strides reach from `from` to `to`.
void copy_reached(std::span<const std::pair<std::size_t, std::size_t>> axes, std::size_t bytes,
                  const char* from, char* to) {
  if (axes.empty()) return static_cast<void>(std::copy_n(from, bytes, to));
  const auto [extent, stride] = axes[0];
  if (axes.size() == 1 && stride == 1) return copy_reached({}, extent * bytes, from, to);
  for (std::size_t i = 0; i < extent; ++i)
    copy_reached(axes.subspan(1), bytes, from + i * stride * bytes, to + i * stride * bytes);
}

/// A kernel that takes a strided output for a contiguous one writes into the array that it is a view of.
void refuse_writes_between_rows(Gpu& gpu, const Binding& binding, const Plan& plan, const Stage& stage) {
  const std::vector<View>& views = stage.workload.views;
  const auto is_watched = [&](const View& view) {
    const auto shares_its_memory = [&](const View& other) {
      return other.written && other.region == view.region;
    };
    return view.is_output() && view.gaps > 0 && std::ranges::count_if(views, shares_its_memory) == 1;
  };
  if (std::ranges::none_of(views, is_watched)) return;
  stage_unchecked(gpu, stage, false);
  std::string before = read_file(gpu.outputs().path(), SIZE_MAX);
  if (!gpu.run({plan}, kReferenceDeadline).ok()) return;
  const std::string after = read_file(gpu.outputs().path(), SIZE_MAX);
  std::size_t start = 0;
  auto view = views.begin();
  for (const Argument& argument : binding.spec().arguments) {
    if (!argument.is_buffer()) continue;
    if (is_watched(*view)) {
      const auto axes = mapped(argument.array->axes, [&](const Axis& axis) {
        return std::pair<std::size_t, std::size_t>(axis.extent.integer(binding.slots()),
                                                   axis.stride.integer(binding.slots()));
      });
      copy_reached(axes, static_cast<std::size_t>(argument.array->type.bytes()), &after[start],
                   &before[start]);
      if (before.compare(start, view->bytes(), after, start, view->bytes()) != 0)
        fail_input(
            "{}: on a copy of the arguments, the kernel wrote between the rows of '{}'. Check its "
            "strides, or make it contiguous",
            binding.spec().origin, argument.name);
    }
    start += view->is_output() ? view->bytes() : 0;
    ++view;
  }
}

void poison_what_is_not_read(Gpu& gpu, const Plan& plan, Stage& stage) {
  const auto digest_of_outputs = [&](bool launched) {
    stage_unchecked(gpu, stage, false);
    if (launched && !gpu.run({plan}, kReferenceDeadline).ok()) return std::string();
    return cache::digest(read_file(gpu.outputs().path(), SIZE_MAX));
  };
  const std::string first = digest_of_outputs(true);
  std::vector<View>& views = stage.workload.views;
  for (View& view : views) {
    if (first.empty() || !view.is_output() || view.poisoned || view.summed ||
        std::ranges::count(views, view.region, &View::region) > 1)
      continue;
    view.poisoned = true;
    view.poisoned = digest_of_outputs(true) == first;
  }
  const auto is_poisoned = [](const View& view) { return view.is_output() && view.poisoned; };
  if (std::ranges::none_of(views, is_poisoned) && digest_of_outputs(false) == first)
    fail_environment(
        "the kernel changes nothing in these arguments, so its judge would pass a variant that did nothing");
}

}  // namespace

void rehearse(Gpu& gpu, const Binding& binding, const Candidate& candidate, Stage& stage,
              bool doubt_lengths) {
  if (!doubt_lengths && !stage.workload.judge) return;
  gpu.set_workload(stage);  // PTX is inspected with the buffers in place.
  Trial unused;
  const std::optional<Plan> plan = make_plan(gpu, binding, candidate, unused);
  if (!plan) return;
  if (doubt_lengths) {
    refuse_overrun(gpu, binding, *plan, stage);
    refuse_writes_between_rows(gpu, binding, *plan, stage);
  }
  if (stage.workload.judge) poison_what_is_not_read(gpu, *plan, stage);
}

}  // namespace autotune::tuner
