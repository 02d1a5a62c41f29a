// Choosing a variant and launching it. What a miss sets off is in tuning.cpp.
#include "tuner/runtime/dispatcher.hpp"

#include "tuner/runtime/conversions.hpp"

namespace autotune::runtime {

Dispatcher::Dispatcher(std::shared_ptr<Services> services, tuner::Program program)
    : services_(std::move(services)), program_(std::move(program)), signature_(program_.spec()) {}

void Dispatcher::launch(CUstream stream, const Problem* sizes, std::span<const Arg> args) {
  Call call;
  signature_.pack(args, sizes, call);
  const ContextScope scope(services_->driver(), stream, call.device);
  const SizeSpan problem(call.sizes.data(), call.sizes.size());
  SizeClass& size_class = class_of(scope, problem);
  if (size_class.empty) return;
  LaunchSlots slots = slots_of(problem);
  if (call.has_lengths) check_lengths(size_class, call, slots);
  if (size_class.missed.load(std::memory_order_acquire)) [[unlikely]]
    on_miss(size_class, scope, stream, call);

  const Selection selection = select(size_class, problem, slots);
  if (selection.variant == nullptr) return;
  const Loaded& loaded = selection.variant->loaded();
  if (!loaded.symbols.empty()) copy_symbols(*selection.variant, size_class, call, slots, stream);
  loaded.function.launch(selection.geometry, stream, call.pointers.data());
}

Dispatcher::SizeClass& Dispatcher::class_of(const ContextScope& scope, SizeSpan sizes) {
  std::size_t hash = scope.id();
  for (const std::int64_t size : sizes) hash = hash * 67 + static_cast<std::size_t>(size_class(size));
  const auto matches = [&](const SizeClass& known) {
    return known.context == scope.id() &&
           std::equal(sizes.begin(), sizes.end(), known.classes.begin(),
                      [](std::int64_t size, int of) { return size_class(size) == of; });
  };
  if (SizeClass* known = classes_.find(hash, matches)) [[likely]]
    return *known;
  const std::lock_guard lock(mutex_);
  SizeClass* known = classes_.find(hash, matches);
  return known != nullptr ? *known : add_class(scope, sizes, hash);
}

Dispatcher::SizeClass& Dispatcher::add_class(const ContextScope& scope, SizeSpan sizes, std::size_t hash) {
  auto added = std::make_unique<SizeClass>();
  added->context = scope.id();
  for (const std::int64_t size : sizes) added->classes.push_back(size_class(size));
  added->device = &services_->device(scope.device());
  const tuner::Binding binding = bind(*added, sizes);
  const tuner::Work work = tuner::work_of(binding);
  added->empty = work == tuner::Work::none;
  added->tunable = work == tuner::Work::some;

  const Specialiser specialise(binding, {});
  const std::vector<tuner::Argument>& arguments = program_.spec().arguments;
  for (std::size_t i = 0; i < arguments.size(); ++i)
    if (arguments[i].is_buffer()) added->lengths.emplace_back(i, specialise(*arguments[i].size));
  add_chain(*added, binding);
  added->missed =
      added->tunable && !added->chain.load()->ranking.tuned() && services_->mode() != Mode::pinned;
  return classes_.add(hash, std::move(added));
}

void Dispatcher::add_chain(SizeClass& size_class, const tuner::Binding& binding) {
  // Another process may have tuned since the last look.
  if (!winners_ || services_->mode() != Mode::pinned)
    winners_ = services_->with_store([&](cache::Store& store) { return store.winners(program_.identity()); });
  size_class.chains.emplace_back(new Chain{Ranking(*services_, program_, binding, *winners_)});
  size_class.chain.store(size_class.chains.back().get(), std::memory_order_release);
}

tuner::Binding Dispatcher::bind(const SizeClass& size_class, SizeSpan sizes) const {
  return {program_.spec(), *size_class.device, {sizes.begin(), sizes.end()}};
}

LaunchSlots Dispatcher::slots_of(SizeSpan sizes) const {
  LaunchSlots slots(sizes.size() + tuner::Spec::blocks_per_sm + 1);
  std::copy(sizes.begin(), sizes.end(), slots.begin());
  return slots;
}

void Dispatcher::check_lengths(const SizeClass& size_class, const Call& call,
                               const LaunchSlots& slots) const {
  for (const auto& [index, length] : size_class.lengths)
    signature_.check_length(call, index, length.integer({slots.data(), slots.size()}));
}

Dispatcher::Selection Dispatcher::select(SizeClass& size_class, SizeSpan sizes, LaunchSlots& slots) {
  if (size_class.stale.load(std::memory_order_acquire)) [[unlikely]] {
    const std::lock_guard lock(mutex_);
    if (size_class.stale) add_chain(size_class, bind(size_class, sizes));
    size_class.stale = false;
  }
  Chain& chain = *size_class.chain.load(std::memory_order_acquire);
  Selection selection;
  for (std::atomic<Variant*>* link = &chain.first;;) {
    Variant* variant = link->load(std::memory_order_acquire);
    if (variant == nullptr) [[unlikely]]
      variant = extend(size_class, chain, *link, sizes, slots);
    link = &variant->next;
    if (!variant->allowed(slots)) continue;
    if (!variant->settled()) [[unlikely]] {
      const std::lock_guard lock(mutex_);
      if (!variant->settled())
        variant->load(*services_, program_, *size_class.device, {sizes.begin(), sizes.end()},
                      size_class.context);
    }
    const Variant::Fit fit = variant->fit(slots, selection.geometry);
    if (fit == Variant::Fit::launch) selection.variant = variant;
    if (fit != Variant::Fit::no) return selection;
  }
}

/// Adds the next variant at `end`, or throws with the reasons why none fits.
Variant* Dispatcher::extend(SizeClass& size_class, Chain& chain, std::atomic<Variant*>& end, SizeSpan sizes,
                            LaunchSlots& slots) {
  const std::lock_guard lock(mutex_);
  if (Variant* added = end.load()) return added;
  const tuner::Binding binding = bind(size_class, sizes);
  std::vector<tuner::Trial> failures;
  for (const auto& variant : chain.variants)
    if (jit::Geometry unused; variant->settled() && variant->allowed(slots))
      variant->fit(slots, unused, &failures.emplace_back());
  // A source that keeps failing to compile has a mistake in it, and the caller should hear so soon.
  const bool hopeless =
      failures.size() == 4 &&
      tuner::count_statuses(failures)[static_cast<std::size_t>(tuner::Status::compile_error)] == 4;
  if (auto proposal = hopeless ? std::nullopt : chain.ranking.next(binding)) {
    end.store(chain.variants.emplace_back(std::make_unique<Variant>(binding, std::move(*proposal))).get(),
              std::memory_order_release);
    return end.load();
  }
  throw Error(Error::Kind::no_configuration,
              tuner::explain_failure(program_.spec(), failures, binding.device(),
                                     services_->toolkit(binding.device())));
}

void Dispatcher::copy_symbols(const Variant& variant, const SizeClass& size_class, const Call& call,
                              const LaunchSlots& slots, CUstream stream) {
  const jit::Driver& driver = services_->driver();
  auto symbol = variant.loaded().symbols.begin();
  for (const auto& [index, length] : size_class.lengths) {
    const tuner::Argument& argument = program_.spec().arguments[index];
    if (!argument.symbol) continue;
    const auto bytes =
        static_cast<std::size_t>(length.integer({slots.data(), slots.size()}) * argument.type.bytes());
    if (bytes > symbol->bytes)
      fail_input("{}: the symbol '{}' needs {} bytes, but the source declares it with {}", argument.origin,
                 argument.name, bytes, symbol->bytes);
    driver.check(driver.copy(symbol++->address, call.words[index], bytes, stream), "copying to a symbol");
  }
}

Choice Dispatcher::choice(SizeClass& size_class, SizeSpan sizes) {
  LaunchSlots slots = slots_of(sizes);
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
