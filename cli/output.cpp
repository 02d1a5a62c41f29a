#include "cli/output.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/text.hpp"
#include "base/write_file.hpp"
#include "cache/history.hpp"

namespace autotune::cli {

Output::Output(const std::string& file, const Environment& environment, std::vector<fs::path> inputs) {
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
  check_writable(path_);
}

void Output::write(const tuner::Runs& runs) const { write_file(path_, valid_utf8(format_(runs))); }

}  // namespace autotune::cli
