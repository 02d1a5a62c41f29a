#include "cache/key.hpp"

#include <fmt/format.h>
#include <xxhash.h>

namespace autotune::cache {

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

KeyBuilder& KeyBuilder::add(std::string_view label, std::string_view value) {
  fmt::format_to(std::back_inserter(text_), "{}:{}{}:{}", label.size(), label, value.size(), value);
  return *this;
}

std::vector<std::string> differences(const TuningKey& wanted, const TuningKey& stored) {
  std::vector<std::string> lines;
  const auto compare = [&](std::string_view field, const auto& here, const auto& there) {
    if (here != there) lines.push_back(fmt::format("{} {}, not {}", field, there, here));
  };
  compare("source or spec", wanted.kernel, stored.kernel);
  compare("GPU", wanted.gpu, stored.gpu);
  compare("compute capability", wanted.cc, stored.cc);
  compare("multiprocessor count", wanted.sm_count, stored.sm_count);
  compare("driver", wanted.driver, stored.driver);
  compare("problem", wanted.problem, stored.problem);
  return lines;
}

}  // namespace autotune::cache
