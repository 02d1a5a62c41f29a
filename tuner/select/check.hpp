#pragma once

#include "tuner/measure/trial.hpp"
#include "tuner/problem/case.hpp"

namespace autotune::tuner {

/// How a check was made. The names are stored.
enum class Method {
  search,    ///< While it was timed, or on a launch's own data.
  listed,    ///< At one of `verify.problems`.
  probe,     ///< At a case that was chosen to find its needs.
  format_1,  ///< By a release that knew only sizes.
  memcheck,
  racecheck,
  synccheck,
};

inline constexpr std::array<std::string_view, 7> kMethodNames{"search",   "listed",    "probe",    "format-1",
                                                              "memcheck", "racecheck", "synccheck"};
inline constexpr std::array kSanitizerTools{Method::memcheck, Method::racecheck, Method::synccheck};

inline std::string_view name_of(Method method) { return kMethodNames[static_cast<std::size_t>(method)]; }

// How the name of some data starts, before its digest. Generated data has an empty name.
inline constexpr std::string_view kFileData = "file:";
inline constexpr std::string_view kRealData = "real:";

/// What one launch showed about one configuration.
struct Check {
  Case at;
  Method method = Method::probe;
  std::string data;
  std::optional<Status> status;  ///< Empty if the check is void, since the reference gave no evidence there.
  std::string reason;

  [[nodiscard]] bool passed() const { return status == Status::ok; }
  [[nodiscard]] bool failed() const { return status && !passed(); }
  [[nodiscard]] bool by_sanitizer() const { return method >= Method::memcheck; }

  /// Gives `trial` this failure.
  void blame(Trial& trial) const {
    trial.fail(status.value(), (by_sanitizer() ? std::string(name_of(method)) + ": " : "") + reason);
  }
};

}  // namespace autotune::tuner
