#pragma once

#include <chrono>

namespace autotune {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// The deadline of a wait that has none. Built for a glibc before 2.30, a condition variable converts its
/// deadline to the system's clock. The latest time point would overflow there, and the wait would spin.
inline constexpr Clock::time_point kNever{std::chrono::years(100)};

inline double seconds_since(Clock::time_point start) { return Seconds(Clock::now() - start).count(); }

}  // namespace autotune
