#include "tests/support/project.hpp"

#include <sqlite3.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "base/text.hpp"

namespace autotune::test {

fs::path stand_in_library() { return own_folder().parent_path() / "lib/libautotune_stand_in.so"; }

Project::Project() {
  std::string pattern = fs::temp_directory_path() / "autotune-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category(), pattern);
  folder_ = pattern;
  variables = {{"AUTOTUNE_CACHE", path("cache.db")},
               {"AUTOTUNE_WORKER", ""},
               {"AUTOTUNE_SANITIZER", "none"},
               {"AUTOTUNE_NVCC", "none"}};
  // A sanitizer's build and a packed folder have no such file.
  const fs::path probes = stand_in_library().replace_filename("stand_in_probes.db");
  if (fs::exists(probes)) variables["AUTOTUNE_SHARED_CACHES"] = probes;
  use_stand_in("");
  write("axpy.cu", kScriptedSource);
}

Project::~Project() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void Project::use_stand_in(const std::string& settings) {
  variables["AUTOTUNE_DRIVER"] = stand_in_library();
  variables["AUTOTUNE_STAND_IN_MACHINE"] = std::to_string(getpid());
  variables["AUTOTUNE_STAND_IN"] = "log=" + path("launches").string() + "," + settings;
}

void Project::use_real_driver() {
  variables["AUTOTUNE_DRIVER"] = "";
  use_no_shared_cache();
}

void Project::write(const std::string& name, const std::string& contents) const {
  fs::create_directories(path(name).parent_path());
  std::ofstream(path(name), std::ios::binary) << contents;
}

std::string Project::read(const std::string& name) const {
  std::ostringstream text;
  text << std::ifstream(path(name), std::ios::binary).rdbuf();
  return text.str();
}

void Project::write_script(const std::string& name, const std::string& shell) const {
  write(name, "#!/bin/sh\n" + shell + "\n");
  fs::permissions(path(name), fs::perms::owner_all);
}

Process Project::start(const std::string& arguments) const {
  std::vector<std::string> command = split(arguments, " ");
  command.insert(command.begin(), own_folder() / "autotune");
  return {command, folder_, variables};
}

Json Project::json(const std::string& arguments) const {
  const Outcome outcome = run(arguments + " --json");
  EXPECT_EQ(outcome.status, 0) << arguments << ": " << outcome.err;
  return outcome.json();
}

Json Project::tune(const std::string& spec, const std::string& flags) const {
  write("axpy.toml", spec);
  return json("tune axpy.toml " + flags);
}

long long Project::sql(const std::string& statement) const {
  sqlite3* database = nullptr;
  long long first = -1;
  const auto keep = [](void* target, int /*columns*/, char** values, char** /*names*/) {
    if (values[0] != nullptr) *static_cast<long long*>(target) = std::atoll(values[0]);
    return 1;
  };
  if (sqlite3_open_v2(path("cache.db").c_str(), &database, SQLITE_OPEN_READWRITE, nullptr) == SQLITE_OK) {
    sqlite3_busy_timeout(database, 10'000);
    sqlite3_exec(database, statement.c_str(), keep, &first, nullptr);
  }
  sqlite3_close(database);
  return first;
}

std::vector<LoggedLaunch> Project::launches() const {
  std::vector<LoggedLaunch> all;
  std::ifstream log(path("launches"));
  for (LoggedLaunch next{}; log >> next.pid >> next.threads >> next.fault >> next.microseconds;)
    all.push_back(next);
  return all;
}

Json trial_with(const Json& result, const char* parameter, int value) {
  for (const Json& trial : result.at("trials").as_array())
    if (trial.at("config").at(parameter) == value) return trial;
  throw std::runtime_error("no trial has that " + std::string(parameter) + ": " + serialize(result));
}

testing::AssertionResult mentions(const std::string& text, std::initializer_list<std::string> pieces) {
  for (const std::string& piece : pieces)
    if (text.find(piece) == std::string::npos)
      return testing::AssertionFailure() << "no \"" << piece << "\" in: " << text;
  return testing::AssertionSuccess() << text;
}

testing::AssertionResult mentions(const Json& text, std::initializer_list<std::string> pieces) {
  return mentions(text.is_string() ? std::string(text.get_string()) : serialize(text), pieces);
}

testing::AssertionResult ends_with(const Outcome& outcome, int status,
                                   std::initializer_list<std::string> pieces) {
  if (outcome.status == status) return mentions(outcome.err, pieces);
  return testing::AssertionFailure() << "the status is " << outcome.status << ": " << outcome.err
                                     << outcome.out;
}

testing::AssertionResult judged(const Json& trial, const char* status, const std::string& reason) {
  if (trial.at("status") == status) return mentions(trial.at("reason"), {reason});
  return testing::AssertionFailure() << serialize(trial);
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

}  // namespace autotune::test
