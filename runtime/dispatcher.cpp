// Choosing a variant and launching it. Chains are made in chains.cpp, and what a miss sets off is in
// misses.cpp.
#include "runtime/dispatcher.hpp"

#include "runtime/conversions.hpp"

namespace autotune::runtime {
namespace {

using tuner::Evidence;

bool reads_alignments(const tuner::Spec& spec) {
  const auto reads_one = [&](const tuner::Expression& expression) {
    const std::vector<std::size_t> slots = expression.slots();
    return !slots.empty() && slots.back() >= spec.alignment_slot(0);
  };
  return std::ranges::any_of(spec.constraints, reads_one) ||
         std::ranges::any_of(spec.launch_expressions(), reads_one);
}

bool has_a_shape(const tuner::Argument& argument) { return argument.array && !argument.array->axes.empty(); }

tuner::Program varied_program(tuner::Program program, const Variation& variation) {
  if (!variation.tag.empty()) program = program.with_tag(variation.tag);
  if (variation.callback) program = program.with_callback(variation.callback->name);
  if (variation.config) program = program.with_config(*variation.config);
  return program;
}

}  // namespace

Dispatcher::Dispatcher(std::shared_ptr<Services> services, tuner::Program program, Variation variation)
    : Launchable(false, std::ranges::any_of(program.spec().arguments, has_a_shape)),
      services_(std::move(services)),
      own_classes_(!program.spec().dispatch.empty()),
      reads_alignments_(reads_alignments(program.spec())),
      prepares_buffers_(std::ranges::any_of(program.spec().arguments,
                                            [](const tuner::Argument& argument) {
                                              return argument.is_symbol() ||
                                                     argument.access() == tuner::Access::partial_sums;
                                            })),
      signature_(program.spec()),
      variation_(std::move(variation)),
      plain_(!variation_.tag.empty() || variation_.callback || variation_.config ? std::optional(program)
                                                                                 : std::nullopt),
      program_(varied_program(std::move(program), variation_)),
      traits_(tuner::traits_of(program_.spec())),
      unseen_bits_(variation_.callback ? program_.spec().size_names.size() : 0) {
  const tuner::Spec& spec = program_.spec();
  std::ranges::fill(unseen_bits_, -1);
  slot_count_ = spec.alignment_slot(reads_alignments_ ? spec.arguments.size() : 0) - spec.parameters.size();
  needs_room_ =
      signature_.takes_fields() || spec.steps.size() > 1 ||
      !std::ranges::all_of(spec.all_steps(), [&](const tuner::Step* step) { return spec.is_plain(*step); });
}

// The driver's launch empties the caches and predictors between any two calls of this, so its cost is the
// count of cache lines that it touches. Its code is therefore one piece, and whatever is rare stays out of
// line.
[[gnu::hot, gnu::flatten]] void Dispatcher::launch(CUstream stream, const Problem* sizes,
                                                   std::span<const Arg> args) {
  if (needs_room_) [[unlikely]]
    return launch_with_room(stream, sizes, args);
  Call call;
  launch_call(stream, sizes, args, call);
}

[[gnu::flatten]] void Dispatcher::launch_with_room(CUstream stream, const Problem* sizes,
                                                   std::span<const Arg> args) {
  Room room;
  Call call(&room);
  launch_call(stream, sizes, args, call);
}

void Dispatcher::launch_call(CUstream stream, const Problem* sizes, std::span<const Arg> args, Call& call) {
  signature_.pack(args, sizes, call);
  const ContextScope scope(services_->driver(), stream, call, &last_place_);
  SizeClass* const known = find_class(scope, call.sizes());
  SizeClass& size_class = known != nullptr ? *known : prepare_first_launch(scope, call);
  if (size_class.empty) return;
  if (call.has_lengths && !size_class.footprints.surely_long_enough(call)) check_lengths(size_class, call);
  const Visit visit(size_class, Visit::kLaunch);
  const Occasion occasion = occasion_of(size_class, call);
  if (size_class.missed.load(std::memory_order_acquire)) [[unlikely]]
    on_untuned_class(occasion, scope, stream);
  ChosenVariant chosen = select(occasion);
  if (chosen.variant == nullptr) return;
  if (chosen.untuned || chosen.unchecked || chosen.variant->makeshift()) [[unlikely]]
    on_miss(chosen, occasion, scope, stream);
  if (is_less_round_than_seen(call.sizes())) [[unlikely]]
    show_to_callback(chosen, occasion, scope, stream);
  run(chosen, occasion, call, stream);
}

bool Dispatcher::is_less_round_than_seen(SizeSpan sizes) const {
  std::int64_t bits = 0;
  for (std::size_t i = 0; i < unseen_bits_.size(); ++i)
    bits |= sizes[i] & unseen_bits_[i].load(std::memory_order_relaxed);
  return bits != 0;
}

void Dispatcher::run(const ChosenVariant& chosen, const Occasion& occasion, Call& call, CUstream stream) {
  if (chosen.variant == nullptr) return;
  chosen.variant->complete(call, occasion.slots);
  if (prepares_buffers_) prepare_buffers(*chosen.variant, occasion.size_class, call, stream);
  Sequence* const sequence = chosen.variant->sequence();
  if (!(sequence != nullptr
            ? run_sequence(*sequence, occasion, call, stream)
            : chosen.variant->launcher().launch(chosen.geometry, stream, call.pointers.data()))) [[unlikely]]
    run_another(occasion, call, stream);
}

bool Dispatcher::run_sequence(Sequence& sequence, const Occasion& occasion, Call& call, CUstream stream) {
  return sequence.launch(services_->driver(), occasion.size_class.context, call, stream);
}

void Dispatcher::run_another(const Occasion& occasion, Call& call, CUstream stream) {
  run(select(occasion), occasion, call, stream);
}

Dispatcher::SizeClass& Dispatcher::prepare_first_launch(const ContextScope& scope, Call& call) {
  if (started_.exchange(true)) return add_class(scope, call.sizes());
  // The kernel's first launch has the most to read, and so the most chances to meet a writer.
  const cache::ReadLock lock(services_->store());
  SizeClass& size_class = add_class(scope, call.sizes());
  if (size_class.empty || size_class.missed) return size_class;
  if (call.has_lengths) check_lengths(size_class, call);
  const Visit visit(size_class);
  ChosenVariant unused;
  select_again(occasion_of(size_class, call), unused);
  return size_class;
}

Dispatcher::SizeClass& Dispatcher::class_of(const ContextScope& scope, SizeSpan sizes) {
  SizeClass* known = find_class(scope, sizes);
  return known != nullptr ? *known : add_class(scope, sizes);
}

Dispatcher::SizeClass* Dispatcher::find_class(const ContextScope& scope, SizeSpan sizes) const {
  return own_.classes.find(hash_of(scope, sizes),
                           [&](const SizeClass& one) { return holds(one, scope.id(), sizes); });
}

std::size_t Dispatcher::hash_of(const ContextScope& scope, SizeSpan sizes) const {
  std::size_t hash = scope.id();
  if (own_classes_) [[unlikely]]
    hash += hash_of_own_classes(sizes);
  else
    for (const std::int64_t size : sizes)
      hash = hash * 67 + static_cast<std::size_t>(tuner::size_class(size));
  return hash;
}

std::size_t Dispatcher::hash_of_own_classes(SizeSpan sizes) const {
  std::size_t hash = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i)
    hash = (hash + static_cast<std::size_t>(tuner::class_of(program_.spec(), i, sizes[i]).high)) *
           0x9E3779B97F4A7C15;
  return hash >> 32;
}

bool Dispatcher::holds(const SizeClass& known, ContextId context, SizeSpan sizes) {
  return known.context == context &&
         std::equal(sizes.begin(), sizes.end(), known.ranges.begin(),
                    [](std::int64_t size, const tuner::SizeRange& range) { return range.holds(size); });
}

tuner::Binding Dispatcher::bind(const SizeClass& size_class, SizeSpan sizes) const {
  return {program_.spec(), *size_class.device, {sizes.begin(), sizes.end()}};
}

void Dispatcher::check_lengths(const SizeClass& size_class, const Call& call) const {
  size_class.footprints.check(signature_, call);
}

Dispatcher::Occasion Dispatcher::occasion_of(SizeClass& size_class, Call& call) const {
  if (reads_alignments_) [[unlikely]]
    read_alignments(call);
  return {size_class, {call.numbers.data(), slot_count_}, &call, call.room};
}

void Dispatcher::read_alignments(Call& call) const {
  const std::vector<tuner::Argument>& arguments = program_.spec().arguments;
  std::int64_t* const slots = &call.numbers[slot_count_ - arguments.size()];
  for (std::size_t i = 0; i < arguments.size(); ++i)
    slots[i] = tuner::alignment_in_slot(tuner::alignment_of(call.words[i]),
                                        call.words[i] == 0 && arguments[i].is_optional());
}

std::int64_t Dispatcher::trait_of(const tuner::Trait& trait, const Call& call) {
  return trait.is_alignment() ? tuner::alignment_of(call.words[trait.argument])
                              : tuner::read_integer(*trait.field, call.pointers[trait.argument]);
}

tuner::Case Dispatcher::case_of(const Occasion& occasion) const {
  if (occasion.call == nullptr) return tuner::described_case(bind(occasion.size_class, occasion.sizes()));
  tuner::Case at{{occasion.sizes().begin(), occasion.sizes().end()},
                 {},
                 occasion.size_class.footprints.overlaps(*occasion.call)};
  for (const tuner::Trait& trait : traits_) at.traits.push_back(trait_of(trait, *occasion.call));
  return at;
}

Evidence Dispatcher::ask_guard(const Variant& variant, const Occasion& occasion) const {
  if (occasion.call == nullptr) return variant.proposal().admission(case_of(occasion).view());
  boost::container::small_vector<std::int64_t, 64> traits;
  for (const tuner::Trait& trait : traits_) traits.push_back(trait_of(trait, *occasion.call));
  return variant.proposal().admission({occasion.sizes(),
                                       {traits.data(), traits.size()},
                                       occasion.size_class.footprints.overlap_kind(*occasion.call)});
}

Fit Dispatcher::load(Variant& variant, const Occasion& occasion, jit::Geometry& geometry) {
  const jit::Device& device = *occasion.size_class.device;
  variant.load(*services_, program_, bind(occasion.size_class, occasion.sizes()), occasion.size_class.context,
               occasion.room);
  const Fit fit = variant.fit(occasion.slots, occasion.room, geometry);
  if (!services_->log() || fit == Fit::no) return fit;
  const tuner::Spec& spec = program_.spec();
  const Proposal& proposal = variant.proposal();
  services_->log()(
      "chose {} ({}) at {}, since it is {}{}", spec.name, tuner::config_text(spec, proposal.config),
      tuner::case_text(spec, device, case_of(occasion)),
      proposal.tuned_at && !proposal.winner ? "a fallback, " : "", tuner::text_of(proposal.origin).meaning);
  return fit;
}

Dispatcher::ChosenVariant Dispatcher::select(const Occasion& occasion) {
  SizeClass& size_class = occasion.size_class;
  if (size_class.stale.load(std::memory_order_acquire)) [[unlikely]]
    renew(size_class, occasion.sizes());
  Chain& chain = *size_class.chain.load();
  ChosenVariant chosen{.untuned = chain.untuned};
  bool met_winner = false;
  for (std::atomic<Variant*>* link = &chain.first;;) {
    Variant* variant = link->load(std::memory_order_acquire);
    if (variant == nullptr) [[unlikely]]
      variant = extend(chain, *link, occasion);
    link = &variant->next;
    if (!variant->allowed(occasion.slots)) continue;
    const Call* call = occasion.call;
    if (variant->guarded() && !(call != nullptr && variant->lane().admits(*call) &&
                                size_class.footprints.surely_apart(*call))) [[unlikely]] {
      const Evidence evidence = ask_guard(*variant, occasion);
      if (variant->winner() && !std::exchange(met_winner, true))
        chosen.unchecked = evidence == Evidence::none && size_class.tunable;
      if (evidence != Evidence::covered) continue;
    }
    Fit fit = variant->fit(occasion.slots, occasion.room, chosen.geometry);
    if (fit == Fit::unloaded) [[unlikely]]
      fit = load(*variant, occasion, chosen.geometry);
    if (fit == Fit::launch) chosen.variant = variant;
    if (fit != Fit::no) return chosen;
  }
}

void Dispatcher::select_again(const Occasion& occasion, ChosenVariant& chosen) { chosen = select(occasion); }

void Dispatcher::prepare_buffers(Variant& variant, const SizeClass& size_class, const Call& call,
                                 CUstream stream) {
  const jit::Driver& driver = services_->driver();
  std::size_t symbols = 0;
  for (const auto& [index, length] : size_class.footprints.lengths()) {
    const tuner::Argument& argument = program_.spec().arguments[index];
    const CUdeviceptr address = call.words[index];
    const auto bytes = static_cast<std::size_t>(length.integer(call.sizes()) * argument.array->type.bytes());
    // A variant with fewer blocks than the last one would leave that one's sums behind.
    if (argument.access() == tuner::Access::partial_sums && bytes > 0 && address != 0)
      driver.check(driver.set_bytes(address, 0, bytes, stream), "clearing partial sums");
    if (!argument.is_symbol()) continue;
    const auto copy_to = [&](const Launcher& launcher) {
      const jit::DeviceSpan symbol = launcher.loaded().symbols[symbols];
      if (bytes > symbol.bytes)
        fail_input("{}: the symbol '{}' needs {} bytes, but the source declares it with {}", argument.origin,
                   argument.name, bytes, symbol.bytes);
      driver.check(driver.copy(symbol.address, address, bytes, stream), "copying to a symbol");
    };
    variant.sequence() != nullptr ? variant.sequence()->for_each_step(*call.room, copy_to)
                                  : copy_to(variant.launcher());
    ++symbols;
  }
}

Dispatcher::ChosenVariant Dispatcher::select_described(SizeClass& size_class, SizeSpan sizes) {
  std::vector<std::int64_t> slots(sizes.begin(), sizes.end());
  slots.resize(slot_count_, tuner::kFullAlignment);
  Room room;
  return size_class.empty ? ChosenVariant() : select({size_class, slots, nullptr, &room});
}

Choice Dispatcher::choice_of(const ChosenVariant& chosen) const {
  if (chosen.variant == nullptr) return {};
  const Proposal& proposal = chosen.variant->proposal();
  return {to_values(program_.spec(), proposal.config), proposal.origin, proposal.time_ms};
}

Choice Dispatcher::lookup(const Problem& problem) {
  const tuner::Sizes sizes = to_sizes(program_.spec(), problem);
  const ContextScope scope(services_->driver(), nullptr, -1);
  SizeClass& size_class = class_of(scope, sizes);
  const Visit visit(size_class);
  return choice_of(select_described(size_class, sizes));
}

std::size_t Dispatcher::workspace_bytes(const Problem& problem) {
  const tuner::Sizes sizes = to_sizes(program_.spec(), problem);
  const ContextScope scope(services_->driver(), nullptr, -1);
  SizeClass& size_class = class_of(scope, sizes);
  const Visit visit(size_class);
  const Variant* variant = select_described(size_class, sizes).variant;
  if (variant == nullptr) return 0;
  const tuner::Binding binding = bind(size_class, sizes);
  return std::max(binding.workspace_bytes(variant->proposal().config),
                  binding.workspace_bytes(tuner::default_config(binding)));
}

}  // namespace autotune::runtime
