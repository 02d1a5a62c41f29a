#include "tuner/measure/builder.hpp"

namespace autotune::tuner {

void EventLoop::run_one(const std::stop_token& stop, Clock::time_point deadline) {
  deadline = std::min(deadline, batch_.keep_up());
  if (const auto event = events_.pop(stop, alarm_ ? std::min(deadline, alarm_time_) : deadline)) (*event)();
  if (stop.stop_requested()) fail_cancelled();
  if (alarm_ && Clock::now() >= alarm_time_) std::exchange(alarm_, nullptr)();
}

void Builder::build(const jit::Recipe& recipe, std::function<void(SharedBinary)> done) {
  const cache::BinaryKey key = pool_.key(recipe);
  if (const auto running = pending_.find(key); running != pending_.end())
    return running->second.done.push_back(std::move(done));
  if (const SharedBinary binary = find(key))
    return loop_.post([done = std::move(done), binary] { done(binary); });

  Build& build = pending_.try_emplace(key, Build{{std::move(done)}, store_.claim(key), recipe}).first->second;
  if (!advance(key, build)) wait_for_others();
}

SharedBinary Builder::find(const cache::BinaryKey& key) {
  const auto known = seen_.find(key);
  if (SharedBinary binary = known != seen_.end() ? known->second.lock() : nullptr) return binary;
  auto stored = jit::from_record(store_.binary(key));
  if (!stored) return nullptr;
  cached_ += known == seen_.end() ? 1 : 0;
  SharedBinary binary = std::make_shared<jit::Binary>(std::move(*stored));
  seen_[key] = binary;
  return binary;
}

bool Builder::advance(const cache::BinaryKey& key, Build& build) {
  if (!build.unstarted) return true;
  if (!build.claim.try_take()) return false;
  jit::Recipe recipe = *std::exchange(build.unstarted, std::nullopt);
  if (const SharedBinary binary = find(key)) {
    const cache::Claim spent = std::move(build.claim);
    loop_.post([this, key, binary] { deliver(key, binary); });
    return true;
  }
  pool_.submit(std::move(recipe), [this, key](jit::Binary compiled, const std::exception_ptr& error) {
    loop_.post([this, key, compiled = std::move(compiled), error]() mutable {
      if (error) std::rethrow_exception(error);
      finish(key, std::move(compiled));
    });
  });
  return true;
}

void Builder::wait_for_others() {
  store_.flush();  // The others may be waiting for these in turn.
  loop_.set_alarm(Clock::now() + cache::Claim::kPoll, [this] {
    bool waiting = false;
    for (auto& [key, build] : pending_) waiting = !advance(key, build) || waiting;
    if (waiting) wait_for_others();
  });
}

void Builder::finish(const cache::BinaryKey& key, jit::Binary binary) {
  ++compiled_;
  if (binary.repeatable()) store_.put_binary(key, jit::to_record(binary), std::move(pending_.at(key).claim));
  const SharedBinary shared = std::make_shared<jit::Binary>(std::move(binary));
  seen_[key] = shared;
  deliver(key, shared);
}

void Builder::deliver(const cache::BinaryKey& key, const SharedBinary& binary) {
  const auto waiting = std::move(pending_.extract(key).mapped().done);
  for (const auto& done : waiting) done(binary);
}

SharedBinary Builder::build_now(const jit::Recipe& recipe) {
  const auto result = std::make_shared<SharedBinary>();
  build(recipe, [result](SharedBinary binary) { *result = std::move(binary); });
  while (!*result) loop_.run_one(stop_);
  return *result;
}

void Builder::abandon() {
  pool_.abandon();
  pending_.clear();
  loop_.clear();
}

}  // namespace autotune::tuner
