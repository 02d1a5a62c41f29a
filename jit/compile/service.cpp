#include "jit/compile/service.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "jit/compile/advice.hpp"
#include "jit/compile/freshness.hpp"
#include "jit/cuda/target.hpp"

namespace autotune::jit {
namespace {

/// How the log names a binary, such as "axpy (BLOCK 128, VEC 4) for sm_90".
std::string binary_text(const Recipe& recipe, std::string_view target) {
  std::vector<std::string> macros = split(recipe.prelude, "\n");
  for (std::string& line : macros)
    if (line.starts_with("#define ")) line.erase(0, line.find(' ') + 1);
  return fmt::format("{} ({}) for {}", recipe.kernel, fmt::join(macros, ", "), target);
}

std::optional<Binary> look_up(cache::Store& store, const Recipe& recipe, const cache::BinaryKey& key,
                              bool log_miss) {
  return from_record(store.binaries().get(
      key, {.subject = "the binary of " + binary_text(recipe, key.target), .log_miss = log_miss}));
}

std::optional<Binary> if_fresh(std::optional<Binary> binary, const Recipe& recipe, const Toolkit& toolkit) {
  return binary && is_fresh(*binary, recipe, toolkit) ? std::move(binary) : std::nullopt;
}

std::string outcome_text(const Binary& binary) {
  return binary.ok() ? fmt::format("{} registers, {} bytes of static shared memory{}",
                                   binary.resources.registers, binary.resources.shared_bytes,
                                   binary.provenance.nvcc.empty() ? "" : ". " + first_error(binary.log))
                     : "failed: " + shortened(binary.log, 400);
}

/// Machine code loads if it is for this very GPU, from a compiler of no later major version than the driver.
/// PTX loads if it is for an older GPU, from a compiler no newer than the driver.
bool loads_on(const cache::BinaryKey& key, const Recipe& recipe, const Device& device) {
  const int version = CompilerId::version_in(key.compiler);
  if (key.target == machine_target(device, recipe.target_request))
    return version / 1000 <= device.driver_cuda / 1000;
  return is_ptx(key.target) && version <= device.driver_cuda &&
         to_number<int>(key.target.substr(8)) < device.cc;
}

}  // namespace

cache::BinaryKey binary_key(const Recipe& recipe, const Toolkit& toolkit, const Device& device) {
  return recipe.key(toolkit, choose_target(toolkit, device, recipe.target_request));
}

KeyedBinary CompileService::build(const Recipe& recipe, const CompileBackend& backend,
                                  const std::stop_token& stop, bool may_wait) const {
  const cache::BinaryKey key = binary_key(recipe, backend.toolkit(), device_);
  if (auto stored = if_fresh(look_up(store_, recipe, key, true), recipe, backend.toolkit()))
    return {key, std::move(*stored)};

  cache::Claim claim = may_wait ? store_.binaries().claim(key) : cache::Claim();
  if (!claim.try_take())
    store_.log()("waiting for another thread or process that is compiling {}",
                 binary_text(recipe, key.target));
  claim.take(stop, [&] { store_.flush(); });
  if (auto stored = find(recipe, key, backend.toolkit()))
    return {key, std::move(*stored)};  // The last holder has compiled it.

  return keep(recipe, key, backend.compile(recipe, key.target), std::move(claim));
}

std::optional<cache::Claim> CompileService::try_claim(const Recipe& recipe, const cache::BinaryKey& key,
                                                      const Toolkit& toolkit) const {
  cache::Claim claim = store_.binaries().claim(key);
  if (!claim.try_take() || if_fresh(look_up(store_, recipe, key, true), recipe, toolkit)) return std::nullopt;
  return claim;
}

KeyedBinary CompileService::keep(const Recipe& recipe, const cache::BinaryKey& key, Binary binary,
                                 cache::Claim claim) const {
  store_.log()("compiled {} with {} in {:.0f} ms: {}", binary_text(recipe, key.target),
               binary.provenance.nvcc.empty() ? key.compiler : binary.compiler(), binary.compile_ms,
               outcome_text(binary));

  if (binary.repeatable())
    save_ ? save_(key, to_record(binary), std::move(claim))
          : store_.binaries().put(key, to_record(binary), std::move(claim));
  return {key, std::move(binary), true};
}

std::optional<Binary> CompileService::find(const Recipe& recipe, const cache::BinaryKey& key,
                                           const Toolkit& toolkit) const {
  return if_fresh(look_up(store_, recipe, key, false), recipe, toolkit);
}

std::optional<KeyedBinary> CompileService::find_runnable(const Recipe& recipe,
                                                         const std::string& preferred) const {
  std::vector<cache::BinaryKey> keys =
      store_.binaries().keys(recipe.digest(), {"the binaries of " + binary_text(recipe, "any target")});
  // PTX in a shared cache was made for some other GPU, unless the winner was timed with it.
  std::erase_if(keys, [&](const cache::BinaryKey& key) {
    return !loads_on(key, recipe, device_) || (is_ptx(key.target) && key.compiler != preferred);
  });
  std::ranges::sort(keys, std::greater(), [&](const cache::BinaryKey& key) {
    return std::tuple(key.compiler == preferred, !is_ptx(key.target), CompilerId::version_in(key.compiler),
                      key.compiler);
  });
  std::optional<KeyedBinary> stale;
  for (const cache::BinaryKey& key : keys) {
    std::optional<Binary> binary = look_up(store_, recipe, key, false);
    if (!binary || !binary->ok()) continue;
    if (seems_fresh(*binary, recipe)) return KeyedBinary{key, std::move(*binary)};
    if (!stale) stale = {key, std::move(*binary), false, true};
  }
  return stale;
}

}  // namespace autotune::jit
