// Choosing a variant and launching it. What a miss sets off is in tuning.cpp.
#include "tuner/runtime/dispatcher.hpp"

#include "tuner/runtime/conversions.hpp"

namespace autotune::runtime {

Dispatcher::Dispatcher(std::shared_ptr<Services> services, tuner::Program program)
    : services_(std::move(services)), program_(std::move(program)), signature_(program_.spec()) {}

// The driver's launch empties the caches and predictors between any two calls of this, so its cost is the
// count of cache lines that it touches. Its code is therefore one piece, and whatever is rare stays out of
// line.
[[gnu::hot, gnu::flatten]] void Dispatcher::launch(CUstream stream, const Problem* sizes,
                                                   std::span<const Arg> args) {
  Call call;
  signature_.pack(args, sizes, call);
  const ContextScope scope(services_->driver(), stream, call.device);
  SizeClass& size_class = class_of(scope, call.sizes());
  if (size_class.empty) return;
  if (call.has_lengths) check_lengths(size_class, call);
  size_class.launches.store(size_class.launches.load(std::memory_order_relaxed) + 1,
                            std::memory_order_relaxed);
  if (size_class.missed.load(std::memory_order_acquire)) [[unlikely]]
    on_miss(size_class, scope, stream, call);
  run(size_class, call, stream);
}

void Dispatcher::run(SizeClass& size_class, Call& call, CUstream stream) {
  const Selection selection = select(size_class, call.sizes(), call.slots());
  if (selection.variant == nullptr) return;
  const Loaded& loaded = selection.variant->loaded();
  selection.variant->complete(call);
  if (!loaded.symbols.empty()) copy_symbols(*selection.variant, size_class, call, stream);
  try {
    loaded.function.launch(selection.geometry, stream, call.pointers.data());
  } catch (const jit::DriverError& error) {
    if (error.code() != CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE) throw;
    run_another(selection, size_class, call, stream);
  }
}

void Dispatcher::run_another(const Selection& refused, SizeClass& size_class, Call& call, CUstream stream) {
  refused.variant->note_too_large(call.slots(), refused.geometry);
  run(size_class, call, stream);
}

Dispatcher::SizeClass& Dispatcher::class_of(const ContextScope& scope, SizeSpan sizes) {
  std::size_t hash = scope.id();
  for (const std::int64_t size : sizes) hash = hash * 67 + static_cast<std::size_t>(tuner::size_class(size));
  SizeClass* known = classes_.find(hash, [&](const SizeClass& one) { return holds(one, scope.id(), sizes); });
  return known != nullptr ? *known : add_class(scope, sizes, hash);
}

bool Dispatcher::holds(const SizeClass& known, ContextId context, SizeSpan sizes) {
  return known.context == context &&
         std::equal(sizes.begin(), sizes.end(), known.classes.begin(),
                    [](std::int64_t size, int of) { return tuner::size_class(size) == of; });
}

Dispatcher::SizeClass& Dispatcher::add_class(const ContextScope& scope, SizeSpan sizes, std::size_t hash) {
  const std::lock_guard lock(mutex_);
  if (SizeClass* known =
          classes_.find(hash, [&](const SizeClass& one) { return holds(one, scope.id(), sizes); }))
    return *known;
  auto added = std::make_unique<SizeClass>();
  added->context = scope.id();
  for (const std::int64_t size : sizes)
    added->classes.push_back(static_cast<std::uint8_t>(tuner::size_class(size)));
  added->device = &services_->device(scope.device());
  const tuner::Binding binding = bind(*added, sizes);
  const tuner::Work work = tuner::work_of(binding);
  added->empty = work == tuner::Work::none;
  added->tunable = work == tuner::Work::some;
  added->problem = program_.tuning_key(binding).problem;

  const Specialiser specialise(binding, {});
  const std::vector<tuner::Argument>& arguments = program_.spec().arguments;
  for (std::size_t i = 0; i < arguments.size(); ++i)
    if (arguments[i].is_buffer()) added->lengths.emplace_back(i, specialise(*arguments[i].size));
  add_chain(*added, binding);
  added->missed =
      added->tunable && !added->chain.load()->ranking.tuned() && services_->mode() != Mode::pinned;
  return classes_.add(hash, std::move(added));
}

tuner::History Dispatcher::history() const {
  const auto reader = [this](auto method) {
    return [this, method](const auto& key) {
      return services_->with_store([&](cache::Store& store) { return (store.*method)(key); });
    };
  };
  return {reader(&cache::Store::winners_in_class), reader(&cache::Store::winners),
          reader(&cache::Store::trials)};
}

void Dispatcher::add_chain(SizeClass& size_class, const tuner::Binding& binding) {
  tuner::History known = history();
  if (services_->mode() == Mode::pinned) {
    if (!pinned_) pinned_ = known.winners(program_.identity());
    known.winners = known.winners_in_class = [this](const std::string&) { return *pinned_; };
  }
  size_class.chains.emplace_back(new Chain{tuner::Ranking(std::move(known), program_, binding)});
  size_class.chain.store(size_class.chains.back().get(), std::memory_order_release);
}

tuner::Binding Dispatcher::bind(const SizeClass& size_class, SizeSpan sizes) const {
  return {program_.spec(), *size_class.device, {sizes.begin(), sizes.end()}};
}

void Dispatcher::check_lengths(const SizeClass& size_class, const Call& call) const {
  for (const auto& [index, length] : size_class.lengths)
    signature_.check_length(call, index, length.integer(call.sizes()));
}

void Dispatcher::renew(SizeClass& size_class, SizeSpan sizes) {
  const std::lock_guard lock(mutex_);
  if (size_class.stale) add_chain(size_class, bind(size_class, sizes));
  size_class.stale = false;
}

void Dispatcher::settle(Variant& variant, const SizeClass& size_class, SizeSpan sizes) {
  const std::lock_guard lock(mutex_);
  if (!variant.settled())
    variant.load(*services_, program_, *size_class.device, {sizes.begin(), sizes.end()}, size_class.context);
}

Dispatcher::Selection Dispatcher::select(SizeClass& size_class, SizeSpan sizes, LaunchSlots slots) {
  if (size_class.stale.load(std::memory_order_acquire)) [[unlikely]]
    renew(size_class, sizes);
  Chain& chain = *size_class.chain.load(std::memory_order_acquire);
  Selection selection;
  for (std::atomic<Variant*>* link = &chain.first;;) {
    Variant* variant = link->load(std::memory_order_acquire);
    if (variant == nullptr) [[unlikely]]
      variant = extend(size_class, chain, *link, sizes, slots);
    link = &variant->next;
    if (!variant->allowed(slots)) continue;
    if (!variant->settled()) [[unlikely]]
      settle(*variant, size_class, sizes);
    const Variant::Fit fit = variant->fit(slots, selection.geometry);
    if (fit == Variant::Fit::launch) selection.variant = variant;
    if (fit != Variant::Fit::no) return selection;
  }
}

/// Adds the next variant at `end`, or throws with the reasons why none fits.
Variant* Dispatcher::extend(SizeClass& size_class, Chain& chain, std::atomic<Variant*>& end, SizeSpan sizes,
                            LaunchSlots slots) {
  const std::lock_guard lock(mutex_);
  if (Variant* added = end.load()) return added;
  const tuner::Binding binding = bind(size_class, sizes);
  std::vector<tuner::Trial> failures;
  for (const auto& variant : chain.variants)
    if (jit::Geometry unused; variant->settled() && variant->allowed(slots))
      variant->fit(slots, unused, &failures.emplace_back());
  if (auto proposal = tuner::hopeless(failures) ? std::nullopt : chain.ranking.next(binding)) {
    end.store(chain.variants.emplace_back(std::make_unique<Variant>(binding, std::move(*proposal))).get(),
              std::memory_order_release);
    return end.load();
  }
  throw Error(Error::Kind::no_configuration,
              tuner::explain_failure(program_.spec(), failures, binding.device(),
                                     services_->toolkit(binding.device())));
}

void Dispatcher::copy_symbols(const Variant& variant, const SizeClass& size_class, const Call& call,
                              CUstream stream) {
  const jit::Driver& driver = services_->driver();
  auto symbol = variant.loaded().symbols.begin();
  for (const auto& [index, length] : size_class.lengths) {
    const tuner::Argument& argument = program_.spec().arguments[index];
    if (!argument.symbol) continue;
    const auto bytes = static_cast<std::size_t>(length.integer(call.sizes()) * argument.type.bytes());
    if (bytes > symbol->bytes)
      fail_input("{}: the symbol '{}' needs {} bytes, but the source declares it with {}", argument.origin,
                 argument.name, bytes, symbol->bytes);
    driver.check(driver.copy(symbol++->address, call.words[index], bytes, stream), "copying to a symbol");
  }
}

Choice Dispatcher::choice(SizeClass& size_class, SizeSpan sizes) {
  std::vector<std::int64_t> slots(sizes.begin(), sizes.end());
  slots.resize(sizes.size() + tuner::Spec::builtin_count);
  const Variant* variant = size_class.empty ? nullptr : select(size_class, sizes, slots).variant;
  if (variant == nullptr) return {};
  const Proposal& proposal = variant->proposal();
  return {to_values(program_.spec(), proposal.config), proposal.origin, proposal.time_ms};
}

Choice Dispatcher::lookup(const Problem& problem) {
  const tuner::Sizes sizes = to_sizes(program_.spec(), problem);
  return choice(class_of(ContextScope(services_->driver(), nullptr, -1), sizes), sizes);
}

}  // namespace autotune::runtime
