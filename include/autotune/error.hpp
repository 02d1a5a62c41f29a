#pragma once

#include <stdexcept>
#include <string>

namespace autotune {

/// What autotune throws. A candidate that fails while tuning is a result, never an Error.
class __attribute__((visibility("default"))) Error : public std::runtime_error {
 public:
  /// The first three values are also the exit statuses of the `autotune` command.
  enum class Kind {
    no_configuration = 1,  ///< No configuration compiled, fitted and gave the right result.
    input = 2,             ///< A bad spec, source file or argument.
    environment = 3,       ///< No usable GPU, driver, NVRTC or worker.
    cancelled = 4,
  };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  [[nodiscard]] Kind kind() const noexcept { return kind_; }

 private:
  Kind kind_;
};

}  // namespace autotune
