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

void Dispatcher::refuse_within_callback() const {
  if (Foreground::is_calling())
    fail_input("{} cannot be tuned or checked from within a reference, a judge or a handler of progress",
               program_.spec().name);
}

std::unique_lock<std::timed_mutex> Dispatcher::take_turn() {
  refuse_within_callback();
  std::unique_lock turn(own_.tuning_mutex, std::defer_lock);
  while (!turn.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(20)))
    services_->report_progress({});
  return turn;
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

void Dispatcher::wait_for(Foreground& foreground, const SizeClass& size_class, SizeSpan sizes,
                          std::optional<tuner::Workload> data, const TunerWork& work) {
  const tuner::Spec& spec = program_.spec();
  if (data && variation_.callback) variation_.callback->apply(spec, *data, foreground);
  TuningProgress progress{spec.name, to_problem(spec, sizes)};
  Mailbox<tuner::Progress> news;
  const auto tell = [&] {
    while (const auto latest = news.try_pop())
      std::tie(progress.trials, progress.total, progress.best_ms) =
          std::tuple(latest->done, latest->total, latest->best_ms ? latest->best_ms : progress.best_ms);
    services_->report_progress(progress);
  };
  const auto run = [&](const std::stop_token& stop) {
    work({program_,
          *size_class.device,
          stop,
          {},
          variation_.sketched,
          [&](const tuner::Progress& step) { news.push(step); }},
         std::move(data));
  };
  std::exception_ptr failure;
  try {
    foreground.run(run, tell);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  refresh();  // Even a run that has failed may have found the default wrong.
  progress.finished = true;
  if (!foreground.interrupted()) foreground.call(tell);
  if (failure) std::rethrow_exception(failure);
}

void Dispatcher::tune_now(Foreground& foreground, SizeClass& size_class, SizeSpan sizes,
                          std::optional<tuner::Workload> data, Retune retune, bool for_launch) {
  wait_for(foreground, size_class, sizes, std::move(data),
           [&](const Services::TunerTask& task, auto workload) {
             services_->tune(task, {sizes.begin(), sizes.end()}, std::move(workload), retune, for_launch);
           });
  size_class.missed = false;
}

/// Returns true if the winner is now known to be right or wrong for this launch.
bool Dispatcher::check_now(Foreground& foreground, SizeClass& size_class, SizeSpan sizes,
                           std::optional<tuner::Workload> data) {
  bool settled = false;
  wait_for(
      foreground, size_class, sizes, std::move(data), [&](const Services::TunerTask& task, auto workload) {
        services_->verify(
            task, {.sizes{sizes.begin(), sizes.end()}, .workload = std::move(workload), .sanitize = false},
            settled);
      });
  return settled;
}

void Dispatcher::rehearse(CUstream stream, const Problem* sizes, std::span<const Arg> args,
                          const std::string& doubt) {
  Room room;
  Call call(&room);
  signature_.pack(args, sizes, call);
  const ContextScope scope(services_->driver(), stream, call);
  SizeClass& size_class = class_of(scope, call.sizes());
  if (size_class.empty) return;
  const jit::Device& device = *size_class.device;
  // Tuning begins with the same rehearsal.
  if (doubt.empty() && (size_class.missed || services_->mode_on(device, mode()) != Mode::tune ||
                        !can_start_work(size_class, Mode::tune, stream)))
    return;
  try {
    refuse_within_callback();
    // A variant that faults under MPS would end the application.
    if (services_->mode_on(device, Mode::tune) != Mode::tune) fail_input("that cannot be tried under MPS");
    services_->check_lengths({program_, device}, {call.sizes().begin(), call.sizes().end()},
                             copy_now(occasion_of(size_class, call), scope, stream));
  } catch (const Error& error) {
    if (!doubt.empty())
      fail_input("{}: {}. If that is meant, give it a size or any_size in args.\n{}", program_.spec().name,
                 doubt, error.what());
    if (error.kind() == Error::Kind::input) throw;
    warn_of_failure("checked", error);
  }
}

Choice Dispatcher::tune(const Problem& problem, Retune retune) {
  const auto& over = program_.spec().objective.over;
  const auto listed = std::ranges::find_if(over, [](const auto& one) { return !contains(one.sizes, 0); });
  const tuner::Sizes sizes =
      problem.empty() && listed != over.end() ? listed->sizes : to_sizes(program_.spec(), problem);
  const ContextScope scope(services_->driver(), nullptr, -1);
  SizeClass& size_class = class_of(scope, sizes);
  const auto turn = take_turn();
  const Visit visit(size_class);
  if (!size_class.tunable || pinned()) return choice_of(select_described(size_class, sizes));
  Foreground foreground;
  const bool known = !size_class.stale && !size_class.chain.load()->untuned;
  if (retune == Retune::force || !(known || tuned(bind(size_class, sizes))) ||
      (problem.empty() && program_.spec().objective.has_shapes()) || has_new_files(bind(size_class, sizes))) {
    tune_now(foreground, size_class, sizes, std::nullopt, retune);
  } else {
    if (!known) refresh();  // Another process has tuned it.
    if (select_described(size_class, sizes).unchecked) check_now(foreground, size_class, sizes, std::nullopt);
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
  const auto turn = take_turn();
  const Visit visit(size_class);
  if (!size_class.tunable || pinned()) return choice_of(select(occasion));

  const tuner::Binding binding = bind(size_class, call.sizes());
  if (retune != Retune::force && is_capturing(services_->driver(), stream) && tuned(binding))
    return choice_of(select(occasion));
  tuner::Workload data = copy_now(occasion, scope, stream);
  Foreground foreground;
  const auto own_sizes = program_.tag().empty() ? std::optional(binding.sizes()) : std::nullopt;
  if (retune == Retune::force ||
      !tuner::Selector(*present_knowledge(), binding).tuned_on(tuner::real_data_name(data), own_sizes)) {
    tune_now(foreground, size_class, call.sizes(), std::move(data), retune);
  } else {
    if (size_class.chain.load()->untuned) refresh();  // Another process has tuned it.
    if (select(occasion).unchecked) check_now(foreground, size_class, call.sizes(), std::move(data));
  }
  size_class.missed = false;
  return choice_of(select(occasion));
}

Verification Dispatcher::verify(const Problem& problem) {
  const tuner::Spec& spec = program_.spec();
  const tuner::Sizes sizes = to_sizes(spec, problem);
  const ContextScope scope(services_->driver(), nullptr, -1);
  SizeClass& size_class = class_of(scope, sizes);
  const auto turn = take_turn();
  const Visit visit(size_class);
  bool settled = false;
  tuner::Findings findings;
  Foreground foreground;
  wait_for(foreground, size_class, sizes, std::nullopt,
           [&](const Services::TunerTask& task, const auto& /*workload*/) {
             findings = services_->verify(task, {.sizes = sizes}, settled);
           });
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
