#include "jit/module.hpp"

namespace autotune::jit {

int Function::attribute(CUfunction_attribute which) const {
  int value = 0;
  driver_->check(driver_->function_attribute(&value, which, handle_), "asking about a kernel");
  return value;
}

Resources Function::resources() const {
  return {.registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS),
          .shared_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
          .spill_bytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
          .max_threads = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)};
}

void Function::allow_shared(std::int64_t dynamic_bytes) const {
  if (dynamic_bytes == 0 || dynamic_bytes <= attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES))
    return;
  driver_->check(driver_->function_set_attribute(handle_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                 static_cast<int>(dynamic_bytes)),
                 "opting in to more shared memory");
}

void Function::launch_clusters(const Geometry& geometry, CUstream stream, void** arguments) const {
  const auto& [grid, block, cluster, shared] = geometry;
  CUlaunchAttribute dimensions{};
  dimensions.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  dimensions.value.clusterDim = {narrow(cluster[0]), narrow(cluster[1]), narrow(cluster[2])};
  const CUlaunchConfig config{
      narrow(grid[0]),  narrow(grid[1]), narrow(grid[2]), narrow(block[0]), narrow(block[1]),
      narrow(block[2]), narrow(shared),  stream,          &dimensions,      1};
  driver_->check(driver_->launch_ex(&config, handle_, arguments, nullptr), "launching");
}

Module::Module(const Driver& driver, const std::string& image) : driver_(&driver) {
  driver.check(driver.module_load(&handle_, image.c_str()), "loading a binary");
}

Module::~Module() {
  if (handle_ != nullptr) driver_->module_unload(handle_);
}

Function Module::function(const std::string& entry) const {
  CUfunction function = nullptr;
  driver_->check(driver_->module_function(&function, handle_, entry.c_str()), "finding the kernel " + entry);
  return {*driver_, function};
}

DeviceSpan Module::variable(const std::string& lowered_name) const {
  DeviceSpan span;
  driver_->check(driver_->module_global(&span.address, &span.bytes, handle_, lowered_name.c_str()),
                 "finding the symbol " + lowered_name);
  return span;
}

DeviceMemory::DeviceMemory(const Driver& driver, std::size_t bytes) : driver_(&driver) {
  driver.check(driver.allocate(&span_.address, bytes),
               fmt::format("allocating {:.1f} MiB of GPU memory", static_cast<double>(bytes) / (1 << 20)));
  span_.bytes = bytes;
}

DeviceMemory::~DeviceMemory() {
  if (span_.address != 0) driver_->free(span_.address);
}

}  // namespace autotune::jit
