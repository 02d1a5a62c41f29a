#pragma once

#include "cache/store.hpp"
#include "jit/compile/binary.hpp"
#include "tuner/problem/program.hpp"
#include "tuner/tune/tuning.hpp"

namespace autotune::tuner {

/// The compile of one step of a configuration for one target.
struct VariantCompile {
  const Config& config;
  jit::Recipe recipe;
  const jit::Toolkit& toolkit;
  cache::BinaryKey key;
};

/// Which configurations to compile: all, or else the default with `settings` changed.
struct ConfigsToCompile {
  bool all = false;
  Settings settings;
  std::vector<Config> further;  ///< These too, as far as they lie in the space.
  /// If set, it is called before each compile without a binary, and after it with the binary, even a cached
  /// one.
  std::function<void(const VariantCompile&, const jit::Binary*)> watch;
};

/// What compiling says about configurations on one architecture.
struct CompileReport {
  jit::Device device;
  jit::Toolkit toolkit;
  std::vector<Trial> variants;  ///< In the order of the space. `ok` means that it fits; none has a time.
  std::size_t compiled = 0;
  std::size_t cached = 0;
};

/// Compiles into `store`, and applies the limits. It needs no GPU.
std::vector<CompileReport> compile_ahead(const Program& program, const Sizes& sizes,
                                         const std::vector<jit::Device>& devices,
                                         const ConfigsToCompile& wanted, cache::Store& store,
                                         const Environment& environment, const TuneOptions& options,
                                         const Warn& warn, const std::stop_token& stop);

}  // namespace autotune::tuner
