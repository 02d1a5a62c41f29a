#include "tuner/formats/destination.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/fail.hpp"
#include "base/write_file.hpp"
#include "cache/file.hpp"

namespace autotune::tuner {

fs::path checked_destination(const fs::path& file, std::string_view name, const Environment& environment,
                             std::vector<fs::path> inputs) {
  const auto refuse = [&](std::string_view why) {
    fail_input("{} {}: {}; name another file", name, file.string(), why);
  };
  std::error_code error;
  fs::path path = fs::absolute(file, error);
  if (!error) path = fs::weakly_canonical(path, error);
  if (error) refuse(error.message());
  inputs.push_back(environment.cache);
  inputs.insert(inputs.end(), environment.shared_caches.begin(), environment.shared_caches.end());
  for (const fs::path& input : inputs)
    if (cache::belongs_to(input, path))
      refuse(fmt::format("it would replace {}, which is in use", input.string()));
  if (fs::exists(path, error)) {
    if (!fs::is_regular_file(path, error)) refuse("it is not a plain file");
    if (cache::is_database(path)) refuse("it would replace a database");
    if (access(path.c_str(), W_OK) != 0) refuse(fmt::format("cannot write it: {}", std::strerror(errno)));
  }
  if (error == std::errc::filename_too_long) refuse(error.message());
  check_writable(path);
  return path;
}

}  // namespace autotune::tuner
