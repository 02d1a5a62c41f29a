#include "runtime/miss_recorder.hpp"

namespace autotune::runtime {

void MissRecorder::add(std::shared_ptr<const cache::KernelRecord> kernel, cache::RequestRecord request) {
  std::unique_lock lock(mutex_);
  waiting_.emplace_back(std::move(kernel), std::move(request));
  ++added_;
  if (ended_) return write_waiting(lock);
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
  if (waiting_.size() == 1) changed_.notify_all();
}

void MissRecorder::wait(Seconds limit) {
  std::unique_lock lock(mutex_);
  const std::size_t wanted = awaited_ = added_;
  changed_.notify_all();
  changed_.wait_for(lock, limit, [&] { return written_ >= wanted; });
}

void MissRecorder::end() {
  std::unique_lock lock(mutex_);
  ended_ = true;
  std::jthread thread = std::move(thread_);
  lock.unlock();
  thread = {};
  lock.lock();
  write_waiting(lock);
}

void MissRecorder::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    const auto start = Clock::now();
    write_waiting(lock);
    changed_.wait_for(lock, stop, cache::pause_after_commit(Clock::now() - start),
                      [&] { return awaited_ > written_; });
  }
}

void MissRecorder::write(const Misses& misses) noexcept {
  try {
    const std::lock_guard turn(store_mutex_);
    store_.hold();
    std::set<const cache::KernelRecord*> kernels;
    for (const auto& [kernel, request] : misses) {
      if (kernels.insert(kernel.get()).second) store_.put_kernel(*kernel);
      store_.put_request(request);
    }
    store_.release();
  } catch (...) {
    return;  // The misses only tell `warm` what to tune, which is not worth ending the host.
  }
}

void MissRecorder::write_waiting(std::unique_lock<std::mutex>& lock) {
  const auto misses = std::exchange(waiting_, {});
  lock.unlock();
  write(misses);
  lock.lock();
  written_ += misses.size();
  changed_.notify_all();
}

}  // namespace autotune::runtime
