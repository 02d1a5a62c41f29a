#include "runtime/plain_function.hpp"

#include "base/text.hpp"
#include "tuner/problem/spec_rules.hpp"

namespace autotune::runtime {

PlainFunction::PlainFunction(std::shared_ptr<Services> services, const std::string& source,
                             const std::string& name, const std::vector<std::string>& options)
    : services_(std::move(services)) {
  tuner::Spec sorted;
  tuner::add_options(sorted, options, {}, name + ": options");
  for (const std::string& option : sorted.options)
    if (option.ends_with("c++11") || option.ends_with("c++03"))
      fail_input("{}: remove '{}': the arguments are checked against types that only C++14 and later report",
                 name, option);
  recipe_.sources = std::make_shared<jit::Sources>(
      jit::collect_sources({"source.cu", clean_text(source, name), sorted.include_folders, sorted.options}));
  recipe_.kernel = name;
  recipe_.options = sorted.options;
  instance(ContextScope(services_->driver(), nullptr, -1));
}

const PlainFunction::Instance& PlainFunction::instance(const ContextScope& scope) {
  const auto matches = [&](const Instance& known) { return known.context == scope.id(); };
  if (const Instance* known = instances_.find(scope.id(), matches)) [[likely]]
    return *known;
  const std::lock_guard lock(mutex_);
  if (const Instance* known = instances_.find(scope.id(), matches)) return *known;

  const jit::Device& device = services_->device(scope.device());
  const auto [binary, loaded] = services_->build(recipe_, device, scope.id());
  if (!binary.ok())
    fail_input("{} does not compile for {} with {}:\n{}", recipe_.kernel, device.describe(),
               services_->toolkit(device).describe(), binary.log);
  if (!signature_) signature_.emplace(recipe_.kernel, binary.parameters);
  loaded->function.allow_shared(device.shared_per_block - loaded->resources.shared_bytes);
  return instances_.add(scope.id(), std::make_unique<Instance>(Instance{scope.id(), device, *loaded}));
}

void PlainFunction::launch(CUstream stream, const LaunchShape& shape, std::span<const Arg> args) {
  Call call;
  signature_->pack(args, nullptr, call);
  if (shape.grid.x == 0 || shape.grid.y == 0 || shape.grid.z == 0) return;
  const ContextScope scope(services_->driver(), stream, call);
  const Instance& here = instance(scope);
  const jit::Geometry geometry{.grid = {shape.grid.x, shape.grid.y, shape.grid.z},
                               .block = {shape.block.x, shape.block.y, shape.block.z},
                               .shared_bytes = shape.shared_bytes};
  auto violation = jit::block_violation(here.device, geometry, here.loaded.resources);
  if (!violation) violation = jit::grid_violation(here.device, geometry, here.loaded.resources);
  if (violation) fail_input("{} cannot launch on {}: {}", recipe_.kernel, here.device.describe(), *violation);
  here.loaded.function.launch(geometry, stream, call.pointers.data());
}

}  // namespace autotune::runtime
