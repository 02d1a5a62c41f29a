#include "runtime/modules.hpp"

#include <map>

namespace autotune::runtime {
namespace {

struct LoadedModule {
  Mutex mutex;  ///< Held while it loads.
  std::optional<jit::Module> module GUARDED_BY(mutex);
};

struct ModuleTable {
  Mutex mutex;
  /// By the driver's library, the context and the digest of the image.
  std::map<std::tuple<void*, ContextId, std::string>, LoadedModule> modules GUARDED_BY(mutex);
  InForkedChild forget{[this] {
    start_afresh(mutex);
    const Lock lock(mutex);
    start_afresh(modules);
  }};
};

LoadedModule& entry_for(const jit::Driver& driver, const std::string& image, ContextId context) {
  static auto* const table = new ModuleTable;  // The modules end with their contexts.
  std::tuple key(reinterpret_cast<void*>(driver.init), context, cache::digest(image));
  const Lock lock(table->mutex);
  return table->modules[std::move(key)];
}

}  // namespace

Loaded load_once(const jit::Driver& driver, const jit::Binary& binary, ContextId context) {
  LoadedModule& entry = entry_for(driver, binary.image, context);
  const Lock lock(entry.mutex);
  const BesideCapture beside(driver);
  const jit::Module& module =
      entry.module ? entry.module->through(driver) : entry.module.emplace(driver, binary.image);
  Loaded loaded{module.function(binary.entry), {}, binary.resources};
  if (loaded.resources.registers == 0) loaded.resources = loaded.function.resources();
  for (const std::string& symbol : binary.symbols) loaded.symbols.push_back(module.variable(symbol));
  return loaded;
}

}  // namespace autotune::runtime
