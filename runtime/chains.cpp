// How a Dispatcher makes the chain of a class, and replaces it when the caches know more.
#include "runtime/dispatcher.hpp"

namespace autotune::runtime {

using tuner::Evidence;

Dispatcher::SizeClass::SizeClass(const tuner::Binding& binding, ContextId in, const jit::Device& on)
    : context(in), footprints(binding), device(&on) {
  for (const tuner::SizeRange& range : tuner::class_of(binding.spec(), binding.sizes()))
    ranges.push_back(range);
  const tuner::Work work = tuner::work_of(binding);
  empty = work == tuner::Work::none;
  tunable = work == tuner::Work::some;
}

std::unique_ptr<tuner::Knowledge> Dispatcher::present_knowledge() const {
  return std::make_unique<tuner::Knowledge>(tuner::History(program_, services_->store()), true);
}

Dispatcher::SizeClass& Dispatcher::add_class(const ContextScope& scope, SizeSpan sizes) {
  const Lock lock(own_.mutex);
  if (SizeClass* known = find_class(scope, sizes)) return *known;
  const jit::Device& device = services_->device(scope.device());
  if (pinned()) {
    if (!own_.knowledge) (own_.knowledge = present_knowledge())->history().freeze();
  } else if (!own_.knowledge || services_->background().backlog().value_or(0) == 0) {
    // Other processes may have tuned it. Background work looks for that by itself when it ends.
    if (const std::uint64_t now = services_->store().revision();
        std::exchange(own_.revision, now) != now || !own_.knowledge) {
      own_.knowledge = present_knowledge();
      own_.runs_until_renewal = 0;
    }
  }
  const tuner::Binding binding(program_.spec(), device, {sizes.begin(), sizes.end()});
  auto added = std::make_unique<SizeClass>(binding, scope.id(), device);
  added->tunable &= !variation_.config;
  added->problem = program_.tuning_key(binding).problem;
  add_chain(*added, binding);
  added->missed = added->chain.load()->untuned && !pinned();
  return own_.classes.add(hash_of(scope, sizes), std::move(added));
}

void Dispatcher::add_chain(SizeClass& size_class, const tuner::Binding& binding) {
  Chain& chain = *size_class.chains.emplace_back(new Chain{.selector{*own_.knowledge, binding}});
  chain.untuned = size_class.tunable && !chain.selector.tuned();
  size_class.chain = &chain;
}

void Dispatcher::renew(SizeClass& size_class, SizeSpan sizes) {
  const Lock lock(own_.mutex);
  if (!size_class.stale) return;
  add_chain(size_class, bind(size_class, sizes));
  size_class.stale = false;
  // The one visit is this thread's, which is about to choose anew. A later visitor finds the new chain.
  if (Visit::under_way(size_class) == 1)
    size_class.chains.erase(size_class.chains.begin(), size_class.chains.end() - 1);
}

/// Adds the next variant at `end`, or throws with the reasons why none can run.
Variant* Dispatcher::extend(Chain& chain, std::atomic<Variant*>& end, const Occasion& occasion) {
  const Lock lock(own_.mutex);
  if (Variant* added = end.load()) return added;
  const tuner::Case at = case_of(occasion);
  const tuner::Binding binding = tuner::bind_case(program_.spec(), *occasion.size_class.device, at);
  if (services_->log() && !chain.variants.empty()) log_passed_over(*chain.variants.back(), occasion);
  std::vector<tuner::Trial> failures;
  const Proposal* wrong_default = nullptr;
  for (const auto& variant : chain.variants) {
    const Proposal& proposal = variant->proposal();
    const bool admitted = proposal.admission(at.view()) == Evidence::covered;
    if (!admitted && proposal.role == Proposal::Role::by_default) wrong_default = &proposal;
    tuner::Trial why;
    if (jit::Geometry unused; admitted && variant->allowed(occasion.slots) &&
                              variant->fit(occasion.slots, occasion.room, unused, &why) == Fit::no)
      failures.emplace_back(std::move(why)).config = proposal.config;
  }
  if (auto proposal =
          tuner::hopeless(failures) ? std::nullopt : chain.selector.next(*own_.knowledge, binding)) {
    end.store(chain.variants
                  .emplace_back(
                      std::make_unique<Variant>(binding, *occasion.size_class.device, std::move(*proposal)))
                  .get(),
              std::memory_order_release);
    return end.load();
  }
  if (wrong_default != nullptr)
    throw Error(Error::Kind::no_configuration,
                fmt::format("{} was not launched at {}: no configuration is known to be right there, and the "
                            "default {}",
                            program_.spec().name, tuner::case_text(program_.spec(), binding.device(), at),
                            wrong_default->objection(binding, at)));
  throw Error(Error::Kind::no_configuration,
              tuner::explain_failure(program_.spec(), failures, binding.device(),
                                     services_->toolkit(binding.device())));
}

void Dispatcher::log_passed_over(const Variant& variant, const Occasion& occasion) const {
  const tuner::Spec& spec = program_.spec();
  const tuner::Case at = case_of(occasion);
  const Evidence evidence = variant.proposal().admission(at.view());
  tuner::Trial why;
  jit::Geometry unused;
  if (!variant.allowed(occasion.slots))
    why.reason = "it breaks a constraint here, or is meant for other sizes";
  else if (evidence != Evidence::covered)
    why.reason = evidence == Evidence::none ? "no check covers this launch" : "checks rule it out here";
  else
    variant.fit(occasion.slots, occasion.room, unused, &why);
  services_->log()("passed over {} ({}) at {}: {}", spec.name,
                   tuner::config_text(spec, variant.proposal().config),
                   tuner::case_text(spec, *occasion.size_class.device, at), why.reason);
}

void Dispatcher::mark_all_stale() {
  own_.classes.for_each([](SizeClass& size_class) {
    size_class.stale = true;
    if (size_class.chains.size() > 1 && Visit::under_way(size_class) == 0)
      size_class.chains.erase(size_class.chains.begin(), size_class.chains.end() - 1);
  });
}

void Dispatcher::forget_misses() {
  if (pinned()) return;
  std::ranges::fill(unseen_bits_, -1);
  const Lock lock(own_.mutex);
  own_.classes.for_each([](SizeClass& size_class) {
    if (size_class.chain.load()->untuned) size_class.missed = true;
    size_class.unchecked_kinds = 0;
  });
}

void Dispatcher::refresh() {
  if (pinned()) return;
  const Lock lock(own_.mutex);
  own_.revision = services_->store().revision();
  own_.knowledge = present_knowledge();
  mark_all_stale();
}

void Dispatcher::refresh_in_background(SizeClass& size_class, const tuner::Binding& binding) {
  Lock lock(own_.mutex);
  const std::uint64_t earlier_revision = own_.revision;
  const std::vector<tuner::Knowledge::MadeGuard> guards = own_.knowledge->guards();
  lock.unlock();

  const std::uint64_t now = services_->store().revision();
  std::unique_ptr<tuner::Knowledge> knowledge = present_knowledge();
  const std::size_t winners = knowledge->winners().size();
  knowledge->history().probed_configs();
  tuner::Selector(*knowledge, binding).next(*knowledge, binding);
  bool vetoes = false;
  for (const auto& [config, device, trusted, guard] : guards)
    vetoes = knowledge->guard(config, device, trusted)->checks().size() != guard->checks().size() || vetoes;
  const bool last_job = services_->background().backlog().value_or(0) <= 1;

  lock.lock();
  // A call on another thread has tuned or checked meanwhile, and what was read here may be from before that.
  const bool overtaken = own_.revision != earlier_revision;
  const bool saw_all_guards = !overtaken && own_.knowledge->guards().size() == guards.size();
  if (overtaken) knowledge = present_knowledge();
  own_.knowledge.swap(knowledge);
  own_.revision = now;
  size_class.stale = true;
  // A new failure must reach every class at once. A new winner is only something for the others to borrow,
  // and while more are coming, choosing again after each would take time in the square of the classes.
  if (vetoes || !saw_all_guards || last_job || own_.runs_until_renewal-- == 0) {
    mark_all_stale();
    own_.runs_until_renewal = winners / 4;
  }
  lock.unlock();  // Before the earlier knowledge is freed.
}

}  // namespace autotune::runtime
