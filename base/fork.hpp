// Support for applications that fork.
//
// A forked child has only the thread that forked. Whatever the other threads held or were changing must never
// be used or destroyed there, and the child must not keep the parent's locks and workers alive.
#pragma once

#include <functional>
#include <memory>

#include "base/mutex.hpp"

namespace autotune {

/// While this lives, its function runs in the child of each fork, before `fork` returns there.
class InForkedChild : boost::noncopyable {
 public:
  explicit InForkedChild(std::function<void()> work);
  ~InForkedChild();
};

/// Makes a new `object` in place of the parent's, whose destructor never runs.
template <class T, class... Arguments>
void start_afresh(T& object, Arguments&&... arguments) {
  std::construct_at(&object, std::forward<Arguments>(arguments)...);
}

/// From now on `before` runs before each fork, and `after` in both processes once it is done.
void around_forks(void (*before)(), void (*after)());

/// No thread can fork while this lock is held.
[[nodiscard]] std::unique_lock<RecursiveMutex> delay_forks();

}  // namespace autotune
