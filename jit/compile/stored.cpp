#include "jit/compile/stored.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "jit/cuda/target.hpp"

namespace autotune::jit {
namespace {

/// Whether a cached binary is sure to load on `device`. PTX is left to the path that knows the NVRTC at hand.
bool runs_on(const cache::BinaryKey& key, const Recipe& recipe, const Device& device) {
  const int version = compiler_version(key);
  if (key.target == machine_target(device, recipe.target_request))
    return version / 1000 <= device.driver_cuda / 1000;
  return key.target.starts_with("compute_") && version <= device.driver_cuda &&
         to_number<int>(key.target.substr(8)) < device.cc;
}

}  // namespace

std::optional<StoredBinary> find_binary(cache::Store& store, const Recipe& recipe, const Device& device,
                                        const std::string& compiler) {
  std::vector<cache::BinaryKey> keys = store.binary_keys(recipe.digest());
  // PTX in a shared cache was made for some other GPU, unless the winner was timed with it.
  std::erase_if(keys, [&](const cache::BinaryKey& key) {
    return !runs_on(key, recipe, device) || (key.target[0] == 'c' && key.compiler != compiler);
  });
  std::sort(keys.begin(), keys.end(), [&](const cache::BinaryKey& a, const cache::BinaryKey& b) {
    return std::tuple(a.compiler == compiler, a.target[0], a.compiler) >
           std::tuple(b.compiler == compiler, b.target[0], b.compiler);
  });
  for (const cache::BinaryKey& key : keys)
    if (auto binary = from_record(store.binary(key)); binary && binary->ok())
      return StoredBinary{key, std::move(*binary)};
  return std::nullopt;
}

}  // namespace autotune::jit
