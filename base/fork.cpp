#include "base/fork.hpp"

#include <pthread.h>

#include <map>
#include <vector>

namespace autotune {
namespace {

struct Registry {
  RecursiveMutex mutex;
  std::map<const InForkedChild*, std::function<void()>> work GUARDED_BY(mutex);
  std::vector<std::pair<void (*)(), void (*)()>> around GUARDED_BY(mutex);
};

/// It is never destroyed, since an application may fork, or end a Session, while it exits.
Registry& registry() {
  static Registry* const instance = [] {
    // One handler takes the mutex and another releases it, which clang's analysis cannot follow.
    pthread_atfork(
        []() AUTOTUNE_LOCKING(no_thread_safety_analysis) {
          registry().mutex.lock();
          for (const auto& pair : registry().around) pair.first();
        },
        []() AUTOTUNE_LOCKING(no_thread_safety_analysis) {
          for (const auto& pair : registry().around) pair.second();
          registry().mutex.unlock();
        },
        []() AUTOTUNE_LOCKING(no_thread_safety_analysis) {
          for (const auto& pair : registry().around) pair.second();
          start_afresh(registry().mutex);
          for (const auto& entry : registry().work) entry.second();
        });
    return new Registry;
  }();
  return *instance;
}

}  // namespace

std::unique_lock<RecursiveMutex> delay_forks() { return std::unique_lock(registry().mutex); }

void around_forks(void (*before)(), void (*after)()) {
  const Lock lock(registry().mutex);
  registry().around.emplace_back(before, after);
}

InForkedChild::InForkedChild(std::function<void()> work) {
  const Lock lock(registry().mutex);
  registry().work.emplace(this, std::move(work));
}

InForkedChild::~InForkedChild() {
  const Lock lock(registry().mutex);
  registry().work.erase(this);
}

}  // namespace autotune
