#include "tuner/measure/builder.hpp"

namespace autotune::tuner {

void Builder::build(const jit::Recipe& recipe, std::function<void(SharedBinary)> done) {
  const cache::BinaryKey key = recipe.key(pool_.toolkit(), pool_.target());
  if (const auto running = pending_.find(key); running != pending_.end())
    return running->second.push_back(std::move(done));

  const auto [known, first_time] = seen_.try_emplace(key);
  SharedBinary binary = known->second.lock();
  if (auto stored = binary ? std::nullopt : jit::from_record(store_.binary(key))) {
    known->second = binary = std::make_shared<jit::Binary>(std::move(*stored));
    cached_ += first_time ? 1 : 0;
  }
  if (binary) return loop_.post([done = std::move(done), binary] { done(binary); });

  pending_[key].push_back(std::move(done));
  pool_.submit(recipe, [this, key](jit::Binary compiled, const std::exception_ptr& error) {
    loop_.post([this, key, compiled = std::move(compiled), error]() mutable {
      if (error) std::rethrow_exception(error);
      finish(key, std::move(compiled));
    });
  });
}

void Builder::finish(const cache::BinaryKey& key, jit::Binary binary) {
  ++compiled_;
  if (binary.repeatable()) store_.put_binary(key, jit::to_record(binary));
  const SharedBinary shared = std::make_shared<jit::Binary>(std::move(binary));
  seen_[key] = shared;
  const auto waiting = pending_.extract(key);
  for (const auto& done : waiting.mapped()) done(shared);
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
