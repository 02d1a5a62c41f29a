#include "jit/cuda/module.hpp"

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
          .max_threads = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
          .cluster = required_cluster()};
}

std::array<int, 3> Function::required_cluster() const {
  // A GPU without clusters may refuse the question, which leaves the zeros.
  std::array<int, 3> cluster{};
  driver_->function_attribute(cluster.data(), CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, handle_);
  if (cluster[0] == 0) return cluster;
  return {cluster[0], attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
          attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
}

void Function::allow_shared(std::int64_t dynamic_bytes) const {
  if (dynamic_bytes == 0 || dynamic_bytes <= attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES))
    return;
  driver_->check(driver_->function_set_attribute(handle_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                 static_cast<int>(dynamic_bytes)),
                 "opting in to more shared memory");
}

void Function::allow_large_clusters() const {
  driver_->check(
      driver_->function_set_attribute(handle_, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
      "opting in to larger clusters");
}

void Function::launch_with_attributes(const Geometry& geometry, CUstream stream, void** arguments) const {
  const auto& [grid, block, cluster, shared, cooperative, dependent] = geometry;
  std::array<CUlaunchAttribute, 3> attributes{};
  unsigned count = 0;
  if (geometry.clustered()) {
    if (cluster[0] * cluster[1] * cluster[2] > kPortableClusterBlocks) allow_large_clusters();
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attributes[count++].value.clusterDim = {narrow(cluster[0]), narrow(cluster[1]), narrow(cluster[2])};
  }
  if (cooperative) {
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    attributes[count++].value.cooperative = 1;
  }
  if (dependent) {
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    attributes[count++].value.programmaticStreamSerializationAllowed = 1;
  }
  const CUlaunchConfig config{
      narrow(grid[0]),  narrow(grid[1]), narrow(grid[2]), narrow(block[0]),  narrow(block[1]),
      narrow(block[2]), narrow(shared),  stream,          attributes.data(), count};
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
  const Function found(*driver_, function);
  if (const auto [x, y, z] = found.required_cluster(); std::int64_t{x} * y * z > kPortableClusterBlocks)
    found.allow_large_clusters();
  return found;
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
