#include "runtime/cache_writer.hpp"

namespace autotune::runtime {

void CacheWriter::add(Write write) {
  const Lock lock(mutex_);
  waiting_.push_back(std::move(write));
  ++added_;
  if (ended_) return write_waiting();
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
  if (waiting_.size() == 1) changed_.notify_all();
}

void CacheWriter::wait(Seconds limit) {
  const Lock lock(mutex_);
  const std::size_t wanted = awaited_ = added_;
  changed_.notify_all();
  changed_.wait_for(mutex_, limit, [&]() REQUIRES(mutex_) { return written_ >= wanted; });
}

void CacheWriter::end() {
  Lock lock(mutex_);
  ended_ = true;
  std::jthread thread = std::move(thread_);
  lock.unlock();
  thread = {};
  lock.lock();
  write_waiting();
}

void CacheWriter::serve(const std::stop_token& stop) {
  const Lock lock(mutex_);
  while (changed_.wait(mutex_, stop, [&]() REQUIRES(mutex_) { return !waiting_.empty(); }) &&
         !stop.stop_requested()) {
    const auto start = Clock::now();
    write_waiting();
    changed_.wait_for(mutex_, stop, cache::pause_after_commit(Clock::now() - start),
                      [&]() REQUIRES(mutex_) { return awaited_ > written_; });
  }
}

void CacheWriter::commit(const std::vector<Write>& writes) noexcept {
  try {
    const Lock turn(store_mutex_);
    cache::Transaction transaction(store_);
    for (const Write& write : writes) write(store_);
    transaction.commit();
  } catch (...) {
    return;  // They only save later work, which is not worth ending the host.
  }
}

void CacheWriter::write_waiting() {
  const auto writes = std::exchange(waiting_, {});
  mutex_.unlock();
  commit(writes);
  mutex_.lock();
  written_ += writes.size();
  changed_.notify_all();
}

}  // namespace autotune::runtime
