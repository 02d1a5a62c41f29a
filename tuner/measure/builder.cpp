#include "tuner/measure/builder.hpp"

namespace autotune::tuner {

void EventLoop::run_one(const std::stop_token& stop, Clock::time_point deadline) {
  if (const auto event = events_.pop(stop, std::min(deadline, batch_.commit_if_due()))) (*event)();
  if (stop.stop_requested()) fail_cancelled();
}

Builder::Ticket Builder::build(const jit::Recipe& recipe, std::function<void(SharedBinary)> done) {
  const cache::BinaryKey wanted = key(recipe);
  const Ticket ticket = ++last_ticket_;
  askers_.emplace(ticket, Asker{wanted, std::move(done)});
  if (const auto running = pending_.find(wanted); running != pending_.end()) {
    running->second.tickets.push_back(ticket);
    return ticket;
  }

  // A binary that exists must not wait in the pool behind compiles.
  SharedBinary known = seen_.contains(wanted) ? seen_.at(wanted).lock() : nullptr;
  if (auto stored = known ? std::nullopt : service_.find(recipe, wanted, pool_.toolkit()))
    known = last_read_ = share({wanted, std::move(*stored)});
  if (known) {
    loop_.post([this, ticket, known] { answer(ticket, known); });
    return ticket;
  }

  Pending& pending = pending_[wanted];
  pending.tickets.push_back(ticket);
  if (pool_.submit(recipe, wanted, pending.unwanted, pending_.size()) && !std::exchange(holding_, true))
    loop_.post([this] {
      holding_ = false;
      pool_.release();
    });
  return ticket;
}

void Builder::deliver(std::vector<CompilePool::Built> results, const std::exception_ptr& error) {
  loop_.post([this, results = std::move(results), error]() mutable {
    if (error) std::rethrow_exception(error);
    for (auto& [built, unwanted] : results) {
      if (unwanted.stop_requested()) continue;
      const auto tickets = std::move(pending_.extract(built.key).mapped().tickets);
      const SharedBinary binary = share(std::move(built));
      for (const Ticket waiting : tickets) answer(waiting, binary);
    }
  });
}

void Builder::answer(Ticket ticket, const SharedBinary& binary) {
  if (const auto asker = askers_.extract(ticket)) asker.mapped().done(binary);
}

void Builder::cancel(Ticket ticket) {
  const auto asker = askers_.extract(ticket);
  const auto running = asker ? pending_.find(asker.mapped().key) : pending_.end();
  if (running == pending_.end()) return;
  std::erase(running->second.tickets, ticket);
  if (!running->second.tickets.empty()) return;
  running->second.unwanted.request_stop();
  pending_.erase(running);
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
  for (auto& pending : pending_) pending.second.unwanted.request_stop();
  holding_ = false;
  pending_.clear();
  askers_.clear();
  loop_.clear();
}

}  // namespace autotune::tuner
