#include "runtime/family.hpp"

#include "base/text.hpp"

namespace autotune::runtime {

Family::Family(std::shared_ptr<Services> services, std::shared_ptr<const tuner::Sketch> sketch,
               Variation variation)
    : Launchable(true, true),
      services_(std::move(services)),
      sketch_(std::move(sketch)),
      variation_(std::move(variation)) {
  variation_.sketched = true;
}

const Family::Member* Family::find(std::span<const Arg> args, PlainArguments& plain) {
  plain.resize(args.size(), boost::container::default_init);
  const Member* member = newest_.load(std::memory_order_acquire);
  while (member != nullptr && !member->pattern.admits(args, plain.data())) member = member->older;
  if (member != nullptr && last_used_.load(std::memory_order_relaxed) != member) [[unlikely]]
    last_used_.store(member, std::memory_order_release);
  return member;
}

[[gnu::hot]] void Family::launch(Stream stream, const Problem* sizes, std::span<const Arg> args) {
  PlainArguments plain;
  if (const Member* member = find(args, plain)) [[likely]]
    return member->dispatcher->launch(stream, sizes, {plain.data(), plain.size()});
  serve(stream, sizes, args,
        [&](Dispatcher& dispatcher, std::span<const Arg> own) { dispatcher.launch(stream, sizes, own); });
}

/// A new member is kept only once a call has succeeded, so that a mistaken call teaches nothing.
void Family::serve(Stream stream, const Problem* sizes, std::span<const Arg> args, const Work& work) {
  constexpr std::size_t kMostMembers = 1024;
  PlainArguments plain;
  if (const Member* member = find(args, plain))
    return work(*member->dispatcher, {plain.data(), plain.size()});
  const auto earlier = mapped(newest_first(), [](const Member* member) { return &member->pattern; });
  if (earlier.size() >= kMostMembers)
    fail_input("{} has met {} kinds of call, which is the limit; give its buffers their shapes in args",
               sketch_->name(), kMostMembers);
  auto [loaded, pattern, doubt] = sketch_->complete(args, earlier);
  const std::shared_ptr<Dispatcher> dispatcher =
      services_->dispatcher(tuner::Program(std::move(loaded)), variation_, services_);
  if (!pattern.admits(args, plain.data()))
    fail_input("{}: the shapes of its buffers cannot be told from this call; give them in args",
               sketch_->name());
  const std::span<const Arg> own(plain.data(), plain.size());
  if (std::ranges::any_of(pattern.buffers, &tuner::Pattern::Buffer::has_any_size))
    dispatcher->rehearse(stream, sizes, own, doubt);
  work(*dispatcher, own);
  const auto lock = delay_forks();
  if (find(args, plain) == nullptr) add(std::move(pattern), dispatcher);
}

std::vector<const Family::Member*> Family::newest_first() const {
  std::vector<const Member*> members;
  for (const Member* member = newest_; member != nullptr; member = member->older) members.push_back(member);
  return members;
}

void Family::add(tuner::Pattern pattern, std::shared_ptr<Dispatcher> dispatcher) {
  members_.push_back(std::make_unique<Member>(Member{std::move(pattern), std::move(dispatcher), newest_}));
  last_used_ = newest_ = members_.back().get();
}

Dispatcher& Family::latest() {
  const Member* member = last_used_;
  if (member == nullptr)
    fail_input("{} has no spec yet, since its arguments complete that. Launch it, or call tune_on",
               sketch_->name());
  return *member->dispatcher;
}

std::vector<Dispatcher*> Family::all() {
  std::vector<Dispatcher*> dispatchers;
  for (const Member* member : newest_first())
    if (!contains(dispatchers, member->dispatcher.get()))
      dispatchers.insert(dispatchers.begin(), member->dispatcher.get());
  return dispatchers;
}

std::shared_ptr<Launchable> Family::varied(const std::function<void(Variation&)>& change) {
  Variation variation = variation_;
  change(variation);
  const auto family = std::make_shared<Family>(services_, sketch_, variation);
  std::vector<const Member*> members = newest_first();
  std::ranges::reverse(members);
  for (const Member* member : members)
    family->add(member->pattern, std::static_pointer_cast<Dispatcher>(member->dispatcher->varied(change)));
  if (const auto used = position_in(members, last_used_.load()))
    family->last_used_ = family->members_[*used].get();
  return family;
}

std::vector<ArgumentInfo> Family::arguments() const {
  return mapped(sketch_->operands(), [](const tuner::Sketch::Operand& operand) -> ArgumentInfo {
    using Kind = ArgumentInfo::Kind;
    if (operand.is_buffer())
      return {operand.name, Kind::buffer, operand.access() != "in",
              !is_any_of(operand.access(), {"in", "scratch"})};
    if (operand.entry.contains("texture")) return {operand.name, Kind::integer};
    const tuner::json::value* stated = operand.entry.if_contains("type");
    if (stated != nullptr && stated->is_string())
      return {operand.name, kind_of(tuner::find_type(stated->get_string()))};
    return {operand.name,
            operand.template_type.empty() ? kind_of(tuner::find_type(operand.type)) : Kind::number};
  });
}

void Family::save_spec(const fs::path& path) {
  sketch_->save(latest().program().bundle().spec, path, services_->environment());
}

}  // namespace autotune::runtime
