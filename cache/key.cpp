#include "cache/key.hpp"

#include <fmt/format.h>
#include <xxhash.h>

namespace autotune::cache {
namespace {

std::vector<Difference> unequal(std::vector<Difference> fields) {
  std::erase_if(fields, [](const Difference& field) { return field.stored == field.wanted; });
  return fields;
}

}  // namespace

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

KeyBuilder& KeyBuilder::add(std::string_view label, std::string_view value) {
  fmt::format_to(std::back_inserter(text_), "{}:{}{}:{}", label.size(), label, value.size(), value);
  return *this;
}

std::vector<Difference> differences(const TuningKey& wanted, const TuningKey& stored) {
  return unequal({{"source or spec", stored.kernel, wanted.kernel},
                  {"GPU", stored.gpu, wanted.gpu},
                  {"compute capability", std::to_string(stored.cc), std::to_string(wanted.cc)},
                  {"multiprocessor count", std::to_string(stored.sm_count), std::to_string(wanted.sm_count)},
                  {"driver", stored.driver, wanted.driver},
                  {"problem", stored.problem, wanted.problem},
                  {"tag", stored.tag, wanted.tag},
                  {"meter", stored.meter, wanted.meter}});
}

std::vector<Difference> differences(const BinaryKey& wanted, const BinaryKey& stored) {
  return unequal({{"source or options", stored.recipe, wanted.recipe},
                  {"target", stored.target, wanted.target},
                  {"compiler", stored.compiler, wanted.compiler}});
}

}  // namespace autotune::cache
