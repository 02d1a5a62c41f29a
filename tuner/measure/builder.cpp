#include "tuner/measure/builder.hpp"

namespace autotune::tuner {

void EventLoop::run_one(const std::stop_token& stop, Clock::time_point deadline) {
  if (const auto event = events_.pop(stop, std::min(deadline, batch_.commit_if_due()))) (*event)();
  if (stop.stop_requested()) fail_cancelled();
}

void Builder::build(const jit::Recipe& recipe, std::function<void(SharedBinary)> done) {
  const cache::BinaryKey wanted = key(recipe);
  if (const auto running = pending_.find(wanted); running != pending_.end())
    return running->second.push_back(std::move(done));

  // A binary that exists must not wait in the pool behind compiles.
  SharedBinary known = seen_.contains(wanted) ? seen_.at(wanted).lock() : nullptr;
  if (auto stored = known ? std::nullopt : service_.find(recipe, wanted))
    known = last_read_ = share({wanted, std::move(*stored)});
  if (known) return loop_.post([done = std::move(done), known] { done(known); });

  pending_[wanted].push_back(std::move(done));
  pool_.submit(pending_.size(),
               [this, recipe](const jit::CompileBackend& worker, const std::stop_token& stop) {
                 try {
                   loop_.post([this, built = service_.build(recipe, worker, stop)]() mutable {
                     const auto askers = std::move(pending_.extract(built.key).mapped());
                     const SharedBinary binary = share(std::move(built));
                     for (const auto& asker : askers) asker(binary);
                   });
                 } catch (...) {
                   loop_.post([error = std::current_exception()] { std::rethrow_exception(error); });
                 }
               });
}

SharedBinary Builder::share(jit::KeyedBinary built) {
  if (built.compiled)
    ++compiled_;
  else if (!seen_.contains(built.key))
    ++cached_;
  SharedBinary binary = std::make_shared<jit::Binary>(std::move(built.binary));
  seen_[built.key] = binary;
  return binary;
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
