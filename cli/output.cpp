#include "cli/output.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/text.hpp"
#include "cache/history.hpp"
#include "cache/reader.hpp"

namespace autotune::cli {

Output::Output(const std::string& file, const Environment& environment, std::vector<fs::path> inputs)
    : name_(file) {
  const std::string extension = lower_case(fs::path(file).extension().string());
  if (extension == ".json") format_ = tuner::t4_text;
  if (extension == ".csv") format_ = tuner::csv_text;
  if (extension == ".html") format_ = tuner::page_text;
  if (format_ == nullptr)
    fail_input("--output {}: the extension names the format; use .json for T4 results, .csv or .html", file);

  const auto refuse = [&](std::string_view why) {
    fail_input("--output {}: {}; name another file", file, why);
  };
  std::error_code error;
  path_ = fs::weakly_canonical(fs::absolute(file), error);
  if (error) refuse(error.message());
  inputs.push_back(environment.cache);
  inputs.insert(inputs.end(), environment.shared_caches.begin(), environment.shared_caches.end());
  for (const fs::path& input : inputs)
    if (fs::equivalent(input, path_, error) ||
        fs::weakly_canonical(fs::absolute(input, error), error) == path_)
      refuse(fmt::format("it would replace {}, which this command uses", input.string()));
  if (fs::exists(path_, error)) {
    if (!fs::is_regular_file(path_, error)) refuse("it is not a plain file");
    if (cache::is_database(path_)) refuse("it would replace a database");
    if (access(path_.c_str(), W_OK) != 0) refuse(fmt::format("cannot write it: {}", std::strerror(errno)));
  }
  if (error == std::errc::filename_too_long) refuse(error.message());
  try {
    const cache::TemporaryFolder probe(path_.parent_path());
  } catch (const cache::DatabaseError& failure) {
    refuse(failure.what());
  }
}

void Output::write(const tuner::Runs& runs) const {
  const std::string text = format_(runs);
  const cache::TemporaryFolder folder(path_.parent_path());
  const fs::path draft = folder / "draft";
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(draft.c_str(), "wbe"), std::fclose);
  if (!file || std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
      std::fflush(file.get()) != 0 || fsync(fileno(file.get())) != 0 ||
      std::rename(draft.c_str(), path_.c_str()) != 0)
    fail_environment("cannot write {}: {}. It was not changed", name_, std::strerror(errno));
}

}  // namespace autotune::cli
