#pragma once

#include <sys/types.h>

#include <boost/json/value.hpp>
#include <map>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace autotune::test {

using Variables = std::map<std::string, std::string>;

struct Outcome {
  int status = 0;  ///< Negative for a signal.
  std::string out;
  std::string err;

  /// The given line of `out`. Throws, with `err`, if there is none.
  [[nodiscard]] boost::json::value json(std::size_t line = 0) const;
};

/// A child process, killed if it is never waited for.
class Process {
 public:
  /// `variables` are added to this process's environment. An empty value removes one.
  Process(std::vector<std::string> command, const fs::path& folder, const Variables& variables);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  void signal(int number) const;
  Outcome wait();

 private:
  MemoryFile out_;
  MemoryFile err_;
  pid_t pid_ = 0;
};

}  // namespace autotune::test
