// A Dispatcher's tuning and checking on request.
#include "runtime/conversions.hpp"
#include "runtime/dispatcher.hpp"
#include "runtime/snapshot.hpp"
#include "tuner/measure/capture.hpp"

namespace autotune::runtime {

tuner::Workload Dispatcher::copy_now(const Occasion& occasion, const ContextScope& scope,
                                     CUstream stream) const {
  if (is_capturing(services_->driver(), stream))
    fail_input("{}: the arguments cannot be copied while the stream is capturing a graph",
               program_.spec().name);
  Snapshot snapshot(services_->driver(), scope, bind(occasion.size_class, occasion.sizes()), *occasion.call);
  snapshot.start(stream, false);
  return snapshot.finish({});
}

bool Dispatcher::tuned(const tuner::Binding& binding) const {
  return tuner::Selector(*present_knowledge(), binding).tuned();
}

/// A deployed application need not have the data files that its winners were tuned on.
bool Dispatcher::has_new_files(const tuner::Binding& binding) const {
  const tuner::Spec& spec = program_.spec();
  const std::vector<fs::path> files = spec.data_files();
  if (files.empty() || !std::ranges::all_of(files, [](const fs::path& file) { return fs::exists(file); }))
    return false;
  return !tuner::Selector(*present_knowledge(), binding).tuned_on(tuner::file_data_name(spec));
}

void Dispatcher::tune_now(SizeClass& size_class, SizeSpan sizes, std::optional<tuner::Workload> data,
                          Retune retune) {
  try {
    services_->tune(tuner_task(size_class), {sizes.begin(), sizes.end()}, std::move(data), retune);
  } catch (const Error&) {
    refresh();  // It may have found the default wrong.
    throw;
  }
  refresh();
  size_class.missed = false;
}

/// Returns true if the winner is now known to be right or wrong for this launch.
bool Dispatcher::check_now(SizeClass& size_class, SizeSpan sizes, std::optional<tuner::Workload> data) {
  bool settled = false;
  services_->verify(tuner_task(size_class),
                    {.sizes{sizes.begin(), sizes.end()}, .workload = std::move(data), .sanitize = false},
                    settled);
  refresh();
  return settled;
}

Choice Dispatcher::tune(const Problem& problem, Retune retune) {
  const tuner::Sizes sizes = to_sizes(program_.spec(), problem);
  const ContextScope scope(services_->driver(), nullptr, -1);
  SizeClass& size_class = class_of(scope, sizes);
  const std::lock_guard turn(own_.tuning_mutex);
  const Visit visit(size_class);
  if (!size_class.tunable || services_->pinned()) return choice_of(select_described(size_class, sizes));
  const bool known = !size_class.stale && !size_class.chain.load()->untuned;
  if (retune == Retune::force || !(known || tuned(bind(size_class, sizes))) ||
      has_new_files(bind(size_class, sizes))) {
    tune_now(size_class, sizes, std::nullopt, retune);
  } else {
    if (!known) refresh();  // Another process has tuned it.
    if (select_described(size_class, sizes).unchecked) check_now(size_class, sizes, std::nullopt);
  }
  size_class.missed = false;
  return choice_of(select_described(size_class, sizes));
}

Choice Dispatcher::tune_on(CUstream stream, const Problem& sizes, std::span<const Arg> args, Retune retune) {
  Room room;
  Call call(&room);
  signature_.pack(args, &sizes, call);
  const ContextScope scope(services_->driver(), stream, call);
  SizeClass& size_class = class_of(scope, call.sizes());
  check_lengths(size_class, call);
  if (size_class.empty) return {};
  const Occasion occasion = occasion_of(size_class, call);
  const std::lock_guard turn(own_.tuning_mutex);
  const Visit visit(size_class);
  if (!size_class.tunable || services_->pinned()) return choice_of(select(occasion));

  const tuner::Binding binding = bind(size_class, call.sizes());
  if (retune != Retune::force && is_capturing(services_->driver(), stream) && tuned(binding))
    return choice_of(select(occasion));
  tuner::Workload data = copy_now(occasion, scope, stream);
  const auto own_sizes = program_.tag().empty() ? std::optional(binding.sizes()) : std::nullopt;
  if (retune == Retune::force ||
      !tuner::Selector(*present_knowledge(), binding).tuned_on(tuner::real_data_name(data), own_sizes)) {
    tune_now(size_class, call.sizes(), std::move(data), retune);
  } else {
    if (size_class.chain.load()->untuned) refresh();  // Another process has tuned it.
    if (select(occasion).unchecked) check_now(size_class, call.sizes(), std::move(data));
  }
  size_class.missed = false;
  return choice_of(select(occasion));
}

Verification Dispatcher::verify(const Problem& problem) {
  const tuner::Spec& spec = program_.spec();
  const tuner::Sizes sizes = to_sizes(spec, problem);
  const ContextScope scope(services_->driver(), nullptr, -1);
  SizeClass& size_class = class_of(scope, sizes);
  const std::lock_guard turn(own_.tuning_mutex);
  const Visit visit(size_class);
  bool settled = false;
  const tuner::Findings findings = services_->verify(tuner_task(size_class), {.sizes = sizes}, settled);
  refresh();
  Verification result{choice_of(select_described(size_class, sizes))};
  for (const tuner::GuardReport& guard : findings.guards) {
    if (to_values(spec, guard.config) == result.choice.config) result.checks = guard.checks;
    for (const tuner::Lesson& lesson : guard.lessons)
      result.lessons.push_back(
          fmt::format("{}: {}", tuner::config_text(spec, guard.config), lesson.sentence()));
  }
  return result;
}

void Dispatcher::capture(const fs::path& path, CUstream stream, const Problem& sizes,
                         std::span<const Arg> args) {
  Room room;
  Call call(&room);
  signature_.pack(args, &sizes, call);
  const SizeSpan problem = call.sizes();
  const ContextScope scope(services_->driver(), stream, call);
  SizeClass& size_class = class_of(scope, problem);
  check_lengths(size_class, call);
  const fs::path file = tuner::capture_destination(path, services_->environment());
  tuner::write_capture(file, program_, {problem.begin(), problem.end()},
                       copy_now(occasion_of(size_class, call), scope, stream));
}

}  // namespace autotune::runtime
