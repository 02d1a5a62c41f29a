#pragma once

#include "jit/compile/binary.hpp"
#include "jit/cuda/module.hpp"
#include "runtime/context.hpp"

namespace autotune::runtime {

/// A kernel that is loaded into one context.
struct Loaded {
  jit::Function function;
  std::vector<jit::DeviceSpan> symbols;
  jit::Resources resources;  ///< Last, since a warm launch reads only the others.
};

/// Loads `binary` into the current context, unless any Session of this process has. It stays there, since a
/// graph that holds the kernel may outlive all of autotune. The result lasts as long as `driver`.
/// Thread-safe.
Loaded load_once(const jit::Driver& driver, const jit::Binary& binary, ContextId context);

}  // namespace autotune::runtime
