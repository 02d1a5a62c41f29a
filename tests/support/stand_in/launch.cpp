// Launching, and the limits that refuse it.
#include <algorithm>
#include <array>

#include "tests/support/stand_in/planted.hpp"
#include "tests/support/stand_in/probes.hpp"
#include "tests/support/stand_in/state.hpp"
#include "tests/support/stand_in/twins.hpp"

using namespace autotune::stand_in;

int autotune::stand_in::max_threads(const Gpu& gpu, const Kernel& kernel) {
  // Registers are given out eight a thread at a time, to each of four schedulers.
  const int a_warp = std::max(1, (kernel.registers + 7) / 8) * 8 * 32;
  return std::min({1024, kernel.max_threads, gpu.registers / 4 / a_warp * 4 * 32});
}

namespace {

using Triple = std::array<unsigned long long, 3>;

bool within(const Triple& extent, const Triple& most) {
  for (std::size_t axis = 0; axis < 3; ++axis)
    if (extent[axis] == 0 || extent[axis] > most[axis]) return false;
  return true;
}

unsigned long long volume(const Triple& extent) { return extent[0] * extent[1] * extent[2]; }

CUresult check_cluster(const Gpu& gpu, const CUfunc_st& function, const Triple& grid, Triple cluster) {
  if (const std::array<int, 3>& own = function.kernel.cluster; own[0] != 0) {
    if (volume(cluster) != 1 && !std::equal(own.begin(), own.end(), cluster.begin()))
      return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    std::copy(own.begin(), own.end(), cluster.begin());
  }
  if (volume(cluster) == 1) return CUDA_SUCCESS;
  if (gpu.cc < 90 || volume(cluster) == 0 ||
      volume(cluster) > (function.large_clusters && gpu.cc < 110 ? 16U : 8U))
    return CUDA_ERROR_INVALID_CLUSTER_SIZE;
  for (std::size_t axis = 0; axis < 3; ++axis)
    if (grid[axis] % cluster[axis] != 0) return CUDA_ERROR_INVALID_CLUSTER_SIZE;
  return CUDA_SUCCESS;
}

CUresult execute(CUctx_st& context, CUfunction function, void** arguments) {
  constexpr double kUnscriptedMs = 0.01;
  if (context.pending != CUDA_SUCCESS || run_script(context, *function, arguments)) return CUDA_SUCCESS;
  if (run_planted(context, *function, arguments) || run_twin(context, *function, arguments))
    return CUDA_SUCCESS;
  run_probe(function->name, arguments, context.gpu.load);
  context.clock_ms += kUnscriptedMs;
  return CUDA_SUCCESS;
}

/// A launch for later, with a copy of its arguments. It fails if its module has been unloaded by then.
std::function<CUresult(CUctx_st&)> node_of(CUfunction function, void** arguments) {
  std::vector<std::vector<char>> values;
  for (const Parameter& parameter : function->kernel.parameters) {
    const auto* value = static_cast<const char*>(*arguments++);
    values.emplace_back(value, value + parameter.bytes);
  }
  return [function, home = function->module, values](CUctx_st& context) mutable {
    if (std::none_of(context.modules.begin(), context.modules.end(),
                     [&](const CUmod_st& loaded) { return &loaded == home; }))
      return CUDA_ERROR_INVALID_HANDLE;
    std::vector<void*> pointers(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) pointers[i] = values[i].data();
    return execute(context, function, pointers.data());
  };
}

CUresult launch(CUfunction function, const Triple& grid, const Triple& block, const Triple& cluster,
                long long shared, CUstream stream, void** arguments, bool cooperative = false) {
  return in_context([&](CUctx_st& context) {
    if (function->module->context != &context) return CUDA_ERROR_INVALID_HANDLE;
    const Kernel& kernel = function->kernel;
    log_launch(*function, volume(block));
    if (!within(grid, {0x7FFFFFFF, 65535, 65535}) || !within(block, {1024, 1024, 64}))
      return CUDA_ERROR_INVALID_VALUE;
    const auto threads = static_cast<int>(volume(block));
    if (threads > std::min(1024, kernel.max_threads) || shared > function->max_dynamic_shared ||
        (arguments == nullptr && !kernel.parameters.empty()))
      return CUDA_ERROR_INVALID_VALUE;
    if (threads == context.gpu.starved) return CUDA_ERROR_OUT_OF_MEMORY;
    stream = resolve(stream);
    if (threads > max_threads(context.gpu, kernel)) return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    if (const CUresult result = check_cluster(context.gpu, *function, grid, cluster); result != CUDA_SUCCESS)
      return result;
    // Clusters cannot use every multiprocessor, as on a GPU whose groups of them differ in size.
    const int usable = context.gpu.sms - (volume(cluster) > 1 ? 1 : 0);
    if (cooperative && volume(grid) > 1ULL * usable * occupancy(context.gpu, *function, threads, shared))
      return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    if (!is_created(stream)) return execute(context, function, arguments);
    if (stream->context != &context) return CUDA_ERROR_INVALID_HANDLE;
    return stream->capture ? submit(context, stream, node_of(function, arguments))
                           : execute(context, function, arguments);
  });
}

}  // namespace

STAND_IN_API cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                            unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                            CUstream stream, void** arguments, void** /*extra*/) {
  return launch(function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, {1, 1, 1}, shared, stream,
                arguments);
}

STAND_IN_API cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                              void** /*extra*/) {
  Triple cluster{1, 1, 1};
  bool cooperative = false;
  for (unsigned i = 0; i < config->numAttrs; ++i) {
    if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      cooperative = config->attrs[i].value.cooperative != 0;
      continue;
    }
    if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) continue;
    if (config->attrs[i].id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) return CUDA_ERROR_INVALID_VALUE;
    const auto& asked = config->attrs[i].value.clusterDim;
    cluster = {asked.x, asked.y, asked.z};
  }
  return launch(function, {config->gridDimX, config->gridDimY, config->gridDimZ},
                {config->blockDimX, config->blockDimY, config->blockDimZ}, cluster, config->sharedMemBytes,
                config->hStream, arguments, cooperative);
}
