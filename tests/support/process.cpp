#include "tests/support/process.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <boost/json/parse.hpp>
#include <csignal>
#include <fstream>
#include <sstream>

#include "base/text.hpp"

namespace autotune::test {
namespace {

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (std::size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

std::string contents_of(const MemoryFile& file) {
  std::ostringstream text;
  text << std::ifstream(file.path()).rdbuf();
  return text.str();
}

}  // namespace

boost::json::value Outcome::json(std::size_t line) const {
  const std::vector<std::string> lines = split(out, "\n");
  if (line >= lines.size())
    throw std::runtime_error("no JSON, status " + std::to_string(status) + ": " + err);
  return boost::json::parse(lines[line]);
}

Process::Process(std::vector<std::string> command, const fs::path& folder, const Variables& variables) {
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry)
    if (const std::string pair = *entry; !variables.contains(pair.substr(0, pair.find('='))))
      environment.push_back(pair);
  for (const auto& [name, value] : variables)
    if (!value.empty()) environment.emplace_back(name).append("=").append(value);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, out_.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, err_.descriptor(), STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&files, folder.c_str());
  const int error = posix_spawn(&pid_, command[0].c_str(), &files, nullptr, null_terminated(command).data(),
                                null_terminated(environment).data());
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), command[0]);
}

Process::~Process() {
  signal(SIGKILL);
  if (pid_ != 0) waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) const {
  if (pid_ != 0) kill(pid_, number);
}

Outcome Process::wait() {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  pid_ = 0;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), contents_of(out_), contents_of(err_)};
}

}  // namespace autotune::test
