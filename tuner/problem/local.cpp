#include "tuner/problem/local.hpp"

#include "base/lists.hpp"
#include "jit/cuda/driver.hpp"

namespace autotune::tuner {
namespace {

template <class Plain>
Plain read_at(const void* bytes) {
  Plain value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

/// A copy would read in wide pieces what was just written in narrow ones, which stalls.
const jit::TensorMapLayout& layout_in(const char* draft) {
  return *std::launder(reinterpret_cast<const jit::TensorMapLayout*>(draft + jit::kTensorMapBytes));
}

}  // namespace

std::optional<std::string> violation_of(const Making& making, const jit::Device& device, const char* draft) {
  if (const auto* map = std::get_if<TensorMapLocal>(&making))
    return map->format.violation(device, layout_in(draft));
  const auto* workspace = std::get_if<WorkspaceLocal>(&making);
  if (workspace == nullptr) return std::nullopt;
  // An absent device has no size of memory.
  const auto most = static_cast<std::int64_t>(device.memory_bytes > 0 ? device.memory_bytes : 1ULL << 40);
  const std::int64_t elements = WorkspaceLocal::elements(draft);
  std::int64_t bytes = 0;
  if (elements >= 0 && !__builtin_mul_overflow(elements, workspace->type.bytes(), &bytes) && bytes <= most)
    return std::nullopt;
  return fmt::format("it has {} elements, and must have from 0 to the {} that the GPU's memory holds",
                     elements, most / workspace->type.bytes());
}

void complete(const Making& making, const jit::Driver& driver, char* draft, void* const* values,
              CUstream stream) {
  if (const auto* map = std::get_if<TensorMapLocal>(&making)) {
    map->format.encode(driver, layout_in(draft), read_at<CUdeviceptr>(values[map->of]), draft);
  } else if (const auto* value = std::get_if<ValueLocal>(&making)) {
    for (const auto& [operand, offset, bytes] : value->copies)
      std::memcpy(draft + offset, values[operand], bytes);
  } else if (const auto& workspace = std::get<WorkspaceLocal>(making);
             workspace.cleared && workspace.bytes(draft) > 0) {
    driver.check(driver.set_bytes(read_at<CUdeviceptr>(draft), 0, workspace.bytes(draft), stream),
                 "clearing a workspace");
  }
}

std::vector<std::size_t> Local::sources() const {
  if (const auto* map = std::get_if<TensorMapLocal>(&making)) return {map->of};
  const auto* value = std::get_if<ValueLocal>(&making);
  return value != nullptr ? mapped(value->copies, &ValueLocal::Copy::operand) : std::vector<std::size_t>();
}

std::string Local::describe(const std::string& violation) const {
  return fmt::format("the {} '{}' cannot be made: {}", is_buffer() ? "workspace" : "tensor map", name,
                     violation);
}

void Local::digest_making(cache::KeyBuilder& key) const {
  key.add("sources", fmt::format("{}", fmt::join(sources(), " ")));
  if (const auto* map = std::get_if<TensorMapLocal>(&making)) key.add("nan", map->format.nan_outside ? 1 : 0);
  if (const auto* workspace = std::get_if<WorkspaceLocal>(&making))
    key.add("cleared", workspace->cleared ? 1 : 0);
  if (const auto* value = std::get_if<ValueLocal>(&making))
    for (const ValueLocal::Copy& copy : value->copies) key.add("at", static_cast<std::int64_t>(copy.offset));
}

}  // namespace autotune::tuner
