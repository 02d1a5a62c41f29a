#pragma once

#include "cache/store.hpp"
#include "jit/compile/backend.hpp"

namespace autotune::jit {

/// The key of the binary that `toolkit` makes of `recipe` for `device`.
cache::BinaryKey binary_key(const Recipe& recipe, const Toolkit& toolkit, const Device& device);

struct KeyedBinary {
  cache::BinaryKey key;
  Binary binary;
  bool compiled = false;  ///< False if it came from the cache.
  bool stale = false;     ///< It is to be used only where nothing can be compiled.
};

/// Gets the binaries for one device from the cache, or else has them compiled. Of all threads and processes
/// that share the cache, only one compiles each. Thread-safe.
class CompileService {
 public:
  /// Stores a new binary. It must keep the claim until others can find the binary, or it gives up.
  using Save = std::function<void(const cache::BinaryKey&, const cache::BinaryRecord&, cache::Claim)>;

  /// `store` and `device` must outlive it. Without `save`, new binaries are put in `store`.
  CompileService(cache::Store& store, const Device& device, Save save = {})
      : store_(store), device_(device), save_(std::move(save)) {}

  /// Returns the binary of `recipe` by the backend's compiler, or the reason why it does not compile. Throws
  /// a cancelled Error if `stop` is requested while it waits for another process. Unless it `may_wait`, it
  /// compiles too.
  [[nodiscard]] KeyedBinary build(const Recipe& recipe, const CompileBackend& backend,
                                  const std::stop_token& stop = {}, bool may_wait = true) const;

  /// For a caller that compiles by itself: the right to compile `recipe`. Empty if someone else is compiling
  /// it or has done so, which `build` deals with.
  [[nodiscard]] std::optional<cache::Claim> try_claim(const Recipe& recipe, const cache::BinaryKey& key,
                                                      const Toolkit& toolkit) const;

  /// Stores what was compiled under `claim`, unless another try might end otherwise.
  KeyedBinary keep(const Recipe& recipe, const cache::BinaryKey& key, Binary binary,
                   cache::Claim claim) const;

  /// What `build` would return, if the cache has it. A miss is left for `build` to log.
  [[nodiscard]] std::optional<Binary> find(const Recipe& recipe, const cache::BinaryKey& key,
                                           const Toolkit& toolkit) const;

  /// A cached binary of `recipe` by any compiler that is sure to load on the device, as a launch needs. This
  /// loads no compiler. `preferred` is the BinaryKey::compiler to take if there are several.
  [[nodiscard]] std::optional<KeyedBinary> find_runnable(const Recipe& recipe,
                                                         const std::string& preferred) const;

 private:
  cache::Store& store_;
  const Device& device_;
  Save save_;
};

}  // namespace autotune::jit
