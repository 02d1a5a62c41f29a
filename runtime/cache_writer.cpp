#include "runtime/cache_writer.hpp"

namespace autotune::runtime {

void CacheWriter::add(Write write) {
  std::unique_lock lock(mutex_);
  waiting_.push_back(std::move(write));
  ++added_;
  if (ended_) return write_waiting(lock);
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
  if (waiting_.size() == 1) changed_.notify_all();
}

void CacheWriter::wait(Seconds limit) {
  std::unique_lock lock(mutex_);
  const std::size_t wanted = awaited_ = added_;
  changed_.notify_all();
  changed_.wait_for(lock, limit, [&] { return written_ >= wanted; });
}

void CacheWriter::end() {
  std::unique_lock lock(mutex_);
  ended_ = true;
  std::jthread thread = std::move(thread_);
  lock.unlock();
  thread = {};
  lock.lock();
  write_waiting(lock);
}

void CacheWriter::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    const auto start = Clock::now();
    write_waiting(lock);
    changed_.wait_for(lock, stop, cache::pause_after_commit(Clock::now() - start),
                      [&] { return awaited_ > written_; });
  }
}

void CacheWriter::commit(const std::vector<Write>& writes) noexcept {
  try {
    const std::lock_guard turn(store_mutex_);
    store_.hold();
    for (const Write& write : writes) write(store_);
    store_.release();
  } catch (...) {
    return;  // They only save later work, which is not worth ending the host.
  }
}

void CacheWriter::write_waiting(std::unique_lock<std::mutex>& lock) {
  const auto writes = std::exchange(waiting_, {});
  lock.unlock();
  commit(writes);
  lock.lock();
  written_ += writes.size();
  changed_.notify_all();
}

}  // namespace autotune::runtime
