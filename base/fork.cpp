#include "base/fork.hpp"

#include <pthread.h>

#include <map>
#include <vector>

namespace autotune {
namespace {

struct Registry {
  std::recursive_mutex mutex;
  std::map<const InForkedChild*, std::function<void()>> work;
  std::vector<std::pair<void (*)(), void (*)()>> around;
};

/// It is never destroyed, since a host may fork, or end a Session, while it exits.
Registry& registry() {
  static Registry* const instance = [] {
    pthread_atfork(
        [] {
          registry().mutex.lock();
          for (const auto& pair : registry().around) pair.first();
        },
        [] {
          for (const auto& pair : registry().around) pair.second();
          registry().mutex.unlock();
        },
        [] {
          for (const auto& pair : registry().around) pair.second();
          start_afresh(registry().mutex);
          for (const auto& entry : registry().work) entry.second();
        });
    return new Registry;
  }();
  return *instance;
}

}  // namespace

std::unique_lock<std::recursive_mutex> delay_forks() { return std::unique_lock(registry().mutex); }

void around_forks(void (*before)(), void (*after)()) {
  const auto lock = delay_forks();
  registry().around.emplace_back(before, after);
}

InForkedChild::InForkedChild(std::function<void()> work) {
  const auto lock = delay_forks();
  registry().work.emplace(this, std::move(work));
}

InForkedChild::~InForkedChild() {
  const auto lock = delay_forks();
  registry().work.erase(this);
}

}  // namespace autotune
