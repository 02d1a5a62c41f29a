// Loading binaries, and what can be asked about their kernels.
#include <cuda_occupancy.h>

#include "tests/support/stand_in/state.hpp"

using namespace autotune::stand_in;

namespace {

CUresult check_target(const Image& image, const Gpu& gpu) {
  if (image.ptx_version == 0)
    return image.cc / 10 == gpu.cc / 10 && image.cc <= gpu.cc ? CUDA_SUCCESS : CUDA_ERROR_NO_BINARY_FOR_GPU;
  const int cuda = state().settings.cuda;  // CUDA 12.x takes PTX up to 8.x, and 13.x up to 9.x.
  if (image.ptx_version > (cuda / 1000 - 4) * 10 + cuda % 1000 / 10)
    return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  return image.cc <= gpu.cc ? CUDA_SUCCESS : CUDA_ERROR_INVALID_PTX;
}

}  // namespace

STAND_IN_API cuModuleLoadData(CUmodule* handle, const void* data) {
  return in_context([&](CUctx_st& context) {
    if (spoils_any_capture(context)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    std::optional<Image> image = read_image(static_cast<const char*>(data));
    if (!image) return CUDA_ERROR_INVALID_IMAGE;
    if (const CUresult result = check_target(*image, context.gpu); result != CUDA_SUCCESS) return result;
    CUmod_st& loaded = context.modules.emplace_back(CUmod_st{&context, std::move(*image)});
    for (const auto& [name, kernel] : loaded.image.kernels)
      loaded.functions[name] = {name, kernel, &loaded,
                                std::max(0, kSharedWithoutOptIn - kernel.shared_bytes)};
    for (const auto& [name, contents] : loaded.image.variables)
      context.mapped[reinterpret_cast<CUdeviceptr>(contents.data())] = contents.size();
    *handle = &loaded;
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuModuleUnload(CUmodule handle) {
  return in_context([&](CUctx_st& context) {
    for (auto loaded = context.modules.begin(); loaded != context.modules.end(); ++loaded) {
      if (&*loaded != handle) continue;
      for (const auto& [name, contents] : loaded->image.variables)
        context.mapped.erase(reinterpret_cast<CUdeviceptr>(contents.data()));
      context.modules.erase(loaded);
      return CUDA_SUCCESS;
    }
    return CUDA_ERROR_INVALID_HANDLE;
  });
}

STAND_IN_API cuModuleGetFunction(CUfunction* function, CUmodule handle, const char* name) {
  return in_context([&](const CUctx_st&) {
    if (!handle->functions.contains(name)) return CUDA_ERROR_NOT_FOUND;
    *function = &handle->functions.at(name);
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuModuleGetGlobal_v2(CUdeviceptr* address, std::size_t* bytes, CUmodule handle,
                                  const char* name) {
  return in_context([&](const CUctx_st&) {
    const auto found = handle->image.variables.find(name);
    if (found == handle->image.variables.end()) return CUDA_ERROR_NOT_FOUND;
    *address = reinterpret_cast<CUdeviceptr>(found->second.data());
    *bytes = found->second.size();
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction function) {
  return in_context([&](const CUctx_st& context) {
    switch (which) {
      case CU_FUNC_ATTRIBUTE_NUM_REGS: *value = function->kernel.registers; break;
      case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: *value = function->kernel.shared_bytes; break;
      case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: *value = 0; break;
      case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        *value = max_threads(context.gpu, function->kernel);
        break;
      case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: *value = function->max_dynamic_shared; break;
      case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH: *value = function->kernel.cluster[0]; break;
      case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT: *value = function->kernel.cluster[1]; break;
      case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH: *value = function->kernel.cluster[2]; break;
      default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
  return in_context([&](const CUctx_st& context) {
    if (which == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
      function->large_clusters = value != 0;
      return CUDA_SUCCESS;
    }
    if (which != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value < 0 ||
        value > context.gpu.shared_per_block() - function->kernel.shared_bytes)
      return CUDA_ERROR_INVALID_VALUE;
    function->max_dynamic_shared = value;
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuFuncGetParamInfo(CUfunction function, std::size_t index, std::size_t* offset,
                                std::size_t* bytes) {
  return in_context([&](const CUctx_st&) {
    if (index >= function->kernel.parameters.size()) return CUDA_ERROR_INVALID_VALUE;
    *offset = function->kernel.parameters[index].offset;
    *bytes = function->kernel.parameters[index].bytes;
    return CUDA_SUCCESS;
  });
}

/// By the toolkit's calculator, which shares no arithmetic with the product.
int autotune::stand_in::occupancy(const Gpu& gpu, const CUfunc_st& function, int threads,
                                  std::size_t shared) {
  cudaOccDeviceProp device;
  device.computeMajor = gpu.cc / 10;
  device.computeMinor = gpu.cc % 10;
  device.maxThreadsPerBlock = 1024;
  device.maxThreadsPerMultiprocessor = gpu.threads_per_sm();
  device.regsPerBlock = gpu.registers;
  device.regsPerMultiprocessor = 65536;
  device.warpSize = 32;
  device.sharedMemPerBlock = kSharedWithoutOptIn;
  device.sharedMemPerMultiprocessor = gpu.shared_per_sm();
  device.numSms = gpu.sms;
  device.sharedMemPerBlockOptin = gpu.shared_per_block();
  device.reservedSharedMemPerBlock = gpu.shared_reserved();
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = function.kernel.max_threads;
  kernel.numRegs = function.kernel.registers;
  kernel.sharedSizeBytes = function.kernel.shared_bytes;
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  kernel.maxDynamicSharedSizeBytes = function.max_dynamic_shared;
  const cudaOccDeviceState preferences;
  cudaOccResult result{};
  const cudaOccError error =
      cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &preferences, threads, shared);
  return error == CUDA_OCC_SUCCESS ? result.activeBlocksPerMultiprocessor : 0;
}

STAND_IN_API cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                         std::size_t shared) {
  return in_context([&](const CUctx_st& context) {
    *blocks = occupancy(context.gpu, *function, threads, shared);
    return CUDA_SUCCESS;
  });
}
