#pragma once

#include "runtime/append_only.hpp"
#include "runtime/services.hpp"
#include "runtime/signature.hpp"

namespace autotune::runtime {

/// What stands behind a Function: one binary for each context in which it is used.
class PlainFunction {
 public:
  PlainFunction(std::shared_ptr<Services> services, const std::string& source, const std::string& name,
                const std::vector<std::string>& options);

  void launch(CUstream stream, const LaunchShape& shape, std::span<const Arg> args);

 private:
  struct Instance {
    ContextId context;
    const jit::Device& device;
    Loaded loaded;
  };

  const Instance& instance(const ContextScope& scope);

  std::shared_ptr<Services> services_;
  jit::Recipe recipe_;
  std::optional<Signature> signature_;  ///< Set by the constructor.
  std::mutex mutex_;                    ///< Held to add to `instances_`, which launches read without it.
  AppendOnlyTable<Instance> instances_;
  InForkedChild renewal_{[this] {
    start_afresh(mutex_);
    start_afresh(instances_);
  }};
};

}  // namespace autotune::runtime
