#pragma once

#include <gtest/gtest.h>

#include <boost/json/serialize.hpp>

#include "tests/support/process.hpp"
#include "tests/support/scripted_kernel.hpp"

namespace autotune::test {

using Json = boost::json::value;

fs::path stand_in_library();

/// A launch of a scripted kernel that the stand-in was asked for.
struct LoggedLaunch {
  pid_t pid;
  int threads;
  int fault;
  int microseconds;
};

/// A temporary folder with "axpy.cu" and a cache of its own, in which the autotune program runs.
class Project {
 public:
  Project();
  Project(const Project&) = delete;
  Project& operator=(const Project&) = delete;
  ~Project();

  /// See stand_in/settings.hpp. A new Project has the stand-in's default GPU.
  void use_stand_in(const std::string& settings);
  void use_real_driver();
  /// A new Project finds autotune's own kernels in a shared cache, which compile_probes.py writes.
  void use_no_shared_cache() { variables["AUTOTUNE_SHARED_CACHES"] = ""; }

  [[nodiscard]] fs::path path(const std::string& name) const { return folder_ / name; }
  void write(const std::string& name, const std::string& contents) const;
  [[nodiscard]] std::string read(const std::string& name) const;  ///< Empty for a missing file.
  void write_script(const std::string& name, const std::string& shell) const;

  /// `arguments` are split at spaces.
  [[nodiscard]] Process start(const std::string& arguments) const;
  [[nodiscard]] Outcome run(const std::string& arguments) const { return start(arguments).wait(); }

  /// The JSON of a command that must succeed.
  Json json(const std::string& arguments) const;

  /// Writes `spec` as "axpy.toml", and tunes it, which must succeed.
  Json tune(const std::string& spec, const std::string& flags = "") const;

  /// Runs SQL on the cache, and returns the first number of its result; -1 if there is none.
  long long sql(const std::string& statement) const;

  [[nodiscard]] std::vector<LoggedLaunch> launches() const;

  Variables variables;

 private:
  fs::path folder_;
};

/// The first of `result`'s trials in which the parameter has that value. Throws if there is none.
Json trial_with(const Json& result, const char* parameter, int value);

/// Whether `text`, a string or JSON, has all of `pieces`.
testing::AssertionResult mentions(const std::string& text, std::initializer_list<std::string> pieces);
testing::AssertionResult mentions(const Json& text, std::initializer_list<std::string> pieces);

/// Whether the program ended with `status` and has all of `pieces` in its standard error.
testing::AssertionResult ends_with(const Outcome& outcome, int status,
                                   std::initializer_list<std::string> pieces);

/// Whether `trial` has `status`, and `reason` within its reason.
testing::AssertionResult judged(const Json& trial, const char* status, const std::string& reason = "");

/// `text` with its first `from` replaced. Throws if it has none.
std::string replaced(std::string text, const std::string& from, const std::string& to);

}  // namespace autotune::test
