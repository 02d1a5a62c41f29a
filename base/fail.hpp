#pragma once

#include <fmt/format.h>

#include <autotune/error.hpp>
#include <functional>
#include <string>

namespace autotune {

/// Receives trouble that the work survives.
using Warn = std::function<void(const std::string&)>;

template <class... Args>
[[noreturn]] void fail_input(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(Error::Kind::input, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void fail_environment(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(Error::Kind::environment, fmt::format(format, std::forward<Args>(args)...));
}

[[noreturn]] inline void fail_cancelled() { throw Error(Error::Kind::cancelled, "interrupted"); }

}  // namespace autotune
