// What a Dispatcher does about a launch that has no winner to run.
#include "runtime/conversions.hpp"
#include "runtime/dispatcher.hpp"
#include "tuner/problem/json_values.hpp"

namespace autotune::runtime {

Mode Dispatcher::mode() const {
  if (variation_.config) return Mode::pinned;
  const Mode mode = services_->mode(variation_.sketched);
  // A callback must run on the application's thread.
  return mode == Mode::background && variation_.callback ? Mode::tune : mode;
}

/// Without a spec, tuning is what finds a mistaken call. With a callback, it is what finds a wrong default.
void Dispatcher::try_for_launch(std::string_view name, const std::function<void(Foreground&)>& work) {
  Foreground foreground;
  try {
    work(foreground);
  } catch (const std::exception& failure) {
    const auto* error = dynamic_cast<const Error*>(&failure);
    const auto is = [&](Error::Kind kind) { return error != nullptr && error->kind() == kind; };
    if (foreground.interrupted() || (variation_.sketched && is(Error::Kind::input)) ||
        (variation_.callback && is(Error::Kind::no_configuration)))
      throw;
    warn_of_failure(name, failure);
  }
}

void Dispatcher::on_untuned_class(const Occasion& occasion, const ContextScope& scope, CUstream stream) {
  SizeClass& size_class = occasion.size_class;
  const Mode mode = services_->mode_on(*size_class.device, this->mode());
  if (!size_class.requested.load(std::memory_order_relaxed) && !size_class.requested.exchange(true)) {
    ++size_class.recorded;
    try {
      record_request(size_class.problem, "", 1);
    } catch (const std::exception& error) {
      warn_of_failure("recorded for warming", error);
    }
  }
  if (!can_start_work(size_class, mode, stream)) return;
  // What runs meanwhile is compiled first, so that the tuning run finds it in the cache.
  if (ChosenVariant unused; mode == Mode::background) select_again(occasion, unused);
  const auto turn = mode == Mode::tune ? take_turn() : std::unique_lock<std::timed_mutex>();
  // In tune mode the flag stays up meanwhile, so that other threads wait for the winner.
  if (!(mode == Mode::tune ? size_class.missed.load() : size_class.missed.exchange(false))) return;
  const tuner::Binding binding = bind(size_class, occasion.sizes());
  try_for_launch("tuned", [&](Foreground& foreground) {
    if (mode == Mode::background)
      start_in_background(occasion, scope, stream,
                          {.name = "tuned",
                           .needed = [this, binding] { return !tuned(binding); },
                           .work =
                               [this, binding](const Services::TunerTask& task, tuner::Workload data) {
                                 services_->tune(task, binding.sizes(), std::move(data), Retune::if_needed,
                                                 /*for_launch=*/true);
                                 return false;
                               },
                           .ask_again = [&size_class] { size_class.missed = true; }});
    if (mode == Mode::tune && !tuned(binding))
      tune_now(foreground, size_class, occasion.sizes(), copy_now(occasion, scope, stream), Retune::if_needed,
               /*for_launch=*/true);
  });
  if (mode != Mode::tune) return;
  refresh();
  size_class.missed = false;
}

void Dispatcher::on_miss(ChosenVariant& chosen, const Occasion& occasion, const ContextScope& scope,
                         CUstream stream) {
  if (chosen.unchecked) on_unchecked(chosen, occasion, scope, stream);
  if (chosen.untuned && !occasion.size_class.told.load(std::memory_order_relaxed) &&
      !occasion.size_class.told.exchange(true)) {
    services_->report_miss(describe(chosen, occasion));
    if (mode() == Mode::pinned && chosen.variant->proposal().origin == Origin::spec_default)
      warn_of_other_versions();
  }
  if (chosen.untuned || chosen.unchecked) {
    ++misses_;
    if (mode() == Mode::strict)
      throw Error(Error::Kind::no_configuration,
                  fmt::format("{} was not launched, since the mode is strict: {}", program_.spec().name,
                              describe(chosen, occasion).reason));
  }
  if (chosen.variant != nullptr && chosen.variant->makeshift() && chosen.variant->first_warning())
    warn_of_makeshift(*chosen.variant, occasion);
}

std::uint64_t Dispatcher::kind_bit(const Occasion& occasion) const {
  std::uint64_t hash = occasion.size_class.footprints.overlap_kind(*occasion.call);
  const auto add = [&](std::int64_t number) {
    hash =
        hash * 7 + static_cast<std::uint64_t>(
                       number == 0 ? 5 : std::min(std::countr_zero(static_cast<std::uint64_t>(number)), 4));
  };
  for (const std::int64_t size : occasion.sizes()) add(size);
  for (const tuner::Trait& trait : traits_) add(trait_of(trait, *occasion.call));
  return std::uint64_t{1} << hash % 61;
}

/// A kind of launch is dealt with once, and again only if a check has served it, so that a launch which no
/// check can serve does not start one every time.
void Dispatcher::on_unchecked(ChosenVariant& chosen, const Occasion& occasion, const ContextScope& scope,
                              CUstream stream) {
  SizeClass& size_class = occasion.size_class;
  const Mode mode = services_->mode_on(*size_class.device, this->mode());
  const std::uint64_t bit = kind_bit(occasion);
  // The tuning of a class checks its launch too. In the tune mode it is over, but its winner may be
  // provisional.
  const bool tunes_first = chosen.untuned && mode == Mode::background;
  if (tunes_first || (size_class.unchecked_kinds.load(std::memory_order_relaxed) & bit) != 0 ||
      !can_start_work(size_class, mode, stream) || (size_class.unchecked_kinds.fetch_or(bit) & bit) != 0)
    return;
  const tuner::Case at = case_of(occasion);
  const tuner::Spec& spec = program_.spec();
  const auto check = [&](Foreground& foreground) {
    if (mode == Mode::tune && check_now(foreground, size_class, at.sizes, copy_now(occasion, scope, stream)))
      size_class.unchecked_kinds &= ~bit;
    if (mode == Mode::background)
      start_in_background(
          occasion, scope, stream,
          {.name = "checked",
           .needed = [] { return true; },
           .work =
               [this, at](const Services::TunerTask& task, tuner::Workload data) {
                 bool settled = false;
                 services_->verify(task, {.sizes = at.sizes, .workload = std::move(data), .sanitize = false},
                                   settled);
                 return settled;
               },
           .ask_again = [&size_class, bit] { size_class.unchecked_kinds &= ~bit; }});
    // Background work may be put off for good, so there too `warm` must hear of the launch.
    if ((mode == Mode::best_known || mode == Mode::background) &&
        (size_class.recorded_kinds.fetch_or(bit) & bit) == 0)
      record_request(tuner::sizes_key(spec, at.sizes), tuner::layout_text(spec, at), 0);
  };
  try {
    const auto turn = mode == Mode::tune ? take_turn() : std::unique_lock<std::timed_mutex>();
    try_for_launch("checked", check);
  } catch (...) {
    size_class.unchecked_kinds &= ~bit;  // The same call must not pass the next time.
    throw;
  }
  if (mode == Mode::tune) select_again(occasion, chosen);
  if (!chosen.unchecked || chosen.variant == nullptr) return;
  const Miss miss = describe(chosen, occasion);
  if (!chosen.untuned) services_->report_miss(miss);
  const bool is_tuned = chosen.variant->proposal().origin < Origin::spec_default;
  if (!is_tuned && mode != Mode::background && mode != Mode::strict && !warned_of_miss_.exchange(true))
    services_->warn(fmt::format(
        "{} runs its default configuration, since {}. `autotune verify` checks a problem, `autotune warm` "
        "the misses that the cache has recorded, and the tune and background modes each launch that needs it",
        spec.name, miss.reason));
}

/// Probes compare with the default, which may itself be wrong at sizes that are less round than any that the
/// callback has seen.
void Dispatcher::show_to_callback(ChosenVariant& chosen, const Occasion& occasion, const ContextScope& scope,
                                  CUstream stream) {
  SizeClass& size_class = occasion.size_class;
  if (services_->mode_on(*size_class.device, mode()) != Mode::tune)
    return static_cast<void>(std::ranges::fill(unseen_bits_, 0));
  // Where tuning has found no winner, a check would find nothing either.
  if (chosen.variant == nullptr || !size_class.tunable || !size_class.chain.load()->selector.has_own() ||
      !can_start_work(size_class, Mode::tune, stream))
    return;
  const auto is_new = [&] {
    tuner::History history(program_, services_->store());
    for (const tuner::Config& config :
         {chosen.variant->proposal().config, tuner::stated_default(bind(size_class, occasion.sizes()))}) {
      const tuner::Guard guard = history.guard(config, *size_class.device);
      for (const tuner::Check& check : guard.checks())
        for (std::size_t i = 0;
             check.method == tuner::Method::search && check.passed() && i < unseen_bits_.size(); ++i)
          unseen_bits_[i] &= (check.at.sizes[i] & -check.at.sizes[i]) - 1;
    }
    return is_less_round_than_seen(occasion.sizes());
  };
  // Data such as NaN shows nothing. Where that goes on, the launches that are shown become ever rarer.
  constexpr std::uint64_t kAlwaysShown = 8;
  if (const std::uint64_t count = ++fruitless_showings_; count > kAlwaysShown && !std::has_single_bit(count))
    return;
  const auto turn = take_turn();
  if (is_new()) {
    try {
      try_for_launch("checked", [&](Foreground& foreground) {
        check_now(foreground, size_class, occasion.sizes(), copy_now(occasion, scope, stream));
      });
    } catch (...) {
      fruitless_showings_ = 0;  // The same call must not pass the next time.
      throw;
    }
    select_again(occasion, chosen);
    if (chosen.variant == nullptr || is_new()) return;
  }
  fruitless_showings_ = 0;
}

Miss Dispatcher::describe(const ChosenVariant& chosen, const Occasion& occasion) const {
  const tuner::Spec& spec = program_.spec();
  const tuner::Case at = case_of(occasion);
  const std::string where = tuner::case_text(spec, *occasion.size_class.device, at);
  return {
      spec.name, to_problem(spec, at.sizes),
      chosen.unchecked ? "no check of its winner covers " + where : "it has no exact winner for " + where};
}

void Dispatcher::warn_of_makeshift(const Variant& variant, const Occasion& occasion) {
  const tuner::Spec& spec = program_.spec();
  const Proposal& proposal = variant.proposal();
  if (proposal.role != Proposal::Role::reference)
    return services_->warn(
        fmt::format("{} runs {} unchecked, since its default configuration cannot be launched here; tune it",
                    spec.name, tuner::config_text(spec, proposal.config)));
  const std::string fault =
      proposal.objection(bind(occasion.size_class, occasion.sizes()), case_of(occasion));
  services_->warn(fmt::format("{} runs its reference kernel {}, since the default configuration {}",
                              spec.name, spec.reference.value().kernel, fault));
}

/// A pinned kernel is expected to be tuned, so an edit that has cost it its winners must not pass in silence.
void Dispatcher::warn_of_other_versions() {
  cache::Store& store = services_->store();
  if (!tuner::History(program_, store).winners().empty()) return;
  const std::string& name = program_.spec().name;
  const auto has_winners = [&](const std::string& digest) {
    return !store.winners().of_kernel(digest).empty();
  };
  if (std::ranges::any_of(store.kernels().named(name), has_winners))
    services_->warn(
        fmt::format("{} runs its default configuration, since the cache has winners only for another version "
                    "of it; `autotune explain` shows what has changed",
                    name));
}

void Dispatcher::record_request(std::string problem, std::string layout, std::int64_t count) {
  if (program_.spec().needs_real_arguments()) return;  // `warm` could not tune it.
  Lock lock(own_.mutex);
  if (!own_.record) own_.record = std::make_shared<cache::KernelRecord>(program_.record());
  auto kernel = own_.record;
  lock.unlock();
  cache::RequestRecord request = program_.request(std::move(problem), count, std::move(layout));
  services_->writer().add([kernel = std::move(kernel), request = std::move(request)](cache::Store& store) {
    store.kernels().put(*kernel);
    store.requests().put(request);
  });
  // So that a process which is killed next has still recorded it. A server would rather not wait.
  if (mode() != Mode::background) services_->writer().wait(CacheWriter::kLaunchPatience);
}

void Dispatcher::record_use() noexcept {
  if (pinned() || program_.spec().needs_real_arguments()) return;
  try {
    std::vector<cache::RequestRecord> uses;
    const Lock lock(own_.mutex);
    own_.classes.for_each([&](SizeClass& size_class) {
      const std::int64_t launches = Visit::launches(size_class),
                         more = launches - size_class.recorded.exchange(launches);
      if (more > 0 && size_class.tunable) uses.push_back(program_.request(size_class.problem, more));
    });
    if (uses.empty()) return;
    services_->writer().wait(CacheWriter::kLaunchPatience);
    services_->store().requests().put_quietly(program_.record(), uses);
  } catch (...) {
    return;  // The counts only decide what is tuned first.
  }
}

void Dispatcher::warn_of_failure(std::string_view work, const std::exception& error) {
  services_->warn(fmt::format("{} was not {}, and runs with the best configuration that is known: {}",
                              program_.spec().name, work, error.what()));
}

}  // namespace autotune::runtime
