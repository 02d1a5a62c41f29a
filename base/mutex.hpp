// Mutexes whose use clang checks. Write GUARDED_BY(mutex) after each member that a mutex protects, and
// REQUIRES(mutex) after each function whose caller must hold it. scripts/lint then fails on any access
// without the lock. A mutex that protects no data, and only makes threads take turns, can be a std::mutex.
#pragma once

#include <boost/core/noncopyable.hpp>
#include <mutex>

#ifdef __clang__
#define AUTOTUNE_LOCKING(...) __attribute__((__VA_ARGS__))
#else
#define AUTOTUNE_LOCKING(...)
#endif

#define GUARDED_BY(mutex) AUTOTUNE_LOCKING(guarded_by(mutex))
#define REQUIRES(mutex) AUTOTUNE_LOCKING(requires_capability(mutex))

namespace autotune {

template <class StandardMutex>
class AUTOTUNE_LOCKING(capability("mutex")) CheckedMutex {
 public:
  void lock() AUTOTUNE_LOCKING(acquire_capability()) { mutex_.lock(); }
  void unlock() AUTOTUNE_LOCKING(release_capability()) { mutex_.unlock(); }

 private:
  StandardMutex mutex_;
};

/// To wait for a condition, pass the locked Mutex itself to a std::condition_variable_any.
using Mutex = CheckedMutex<std::mutex>;
using RecursiveMutex = CheckedMutex<std::recursive_mutex>;

/// Holds a mutex until the end of its scope.
template <class AnyMutex>
class AUTOTUNE_LOCKING(scoped_lockable) Lock {
 public:
  explicit Lock(AnyMutex& mutex) AUTOTUNE_LOCKING(acquire_capability(mutex)) : lock_(mutex) {}
  ~Lock() AUTOTUNE_LOCKING(release_capability()) = default;

  // These give the mutex up for a part of the scope.
  void unlock() AUTOTUNE_LOCKING(release_capability()) { lock_.unlock(); }
  void lock() AUTOTUNE_LOCKING(acquire_capability()) { lock_.lock(); }

 private:
  std::unique_lock<AnyMutex> lock_;
};

}  // namespace autotune
