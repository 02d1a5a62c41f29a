// Initialisation, errors and devices.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "tests/support/stand_in/state.hpp"

using namespace autotune::stand_in;

namespace {

std::optional<int> attribute_of(const Gpu& gpu, CUdevice_attribute which) {
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return gpu.cc / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return gpu.cc % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return gpu.sms;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK: return gpu.registers;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR: return 65536;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return gpu.threads_per_sm();
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR: return gpu.blocks_per_sm();
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return kSharedWithoutOptIn;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return gpu.shared_per_block();
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return gpu.shared_per_sm();
    case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK: return gpu.shared_reserved();
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return 1 << 16;
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: return 1000;  // With this bus, that makes 1 GB/s.
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return 2000;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: return 4000;
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED: return 1;
    case CU_DEVICE_ATTRIBUTE_MPS_ENABLED: return gpu.mps;
    default: return std::nullopt;
  }
}

const char* name_of(CUresult error) {
#define STAND_IN_NAME(name) \
  case CUDA_ERROR_##name: return "CUDA_ERROR_" #name
  switch (error) {
    case CUDA_SUCCESS:
      return "CUDA_SUCCESS";
      STAND_IN_NAME(INVALID_VALUE);
      STAND_IN_NAME(OUT_OF_MEMORY);
      STAND_IN_NAME(STUB_LIBRARY);
      STAND_IN_NAME(NO_DEVICE);
      STAND_IN_NAME(INVALID_DEVICE);
      STAND_IN_NAME(INVALID_IMAGE);
      STAND_IN_NAME(INVALID_CONTEXT);
      STAND_IN_NAME(NO_BINARY_FOR_GPU);
      STAND_IN_NAME(INVALID_PTX);
      STAND_IN_NAME(UNSUPPORTED_PTX_VERSION);
      STAND_IN_NAME(INVALID_HANDLE);
      STAND_IN_NAME(NOT_FOUND);
      STAND_IN_NAME(ILLEGAL_ADDRESS);
      STAND_IN_NAME(MISALIGNED_ADDRESS);
      STAND_IN_NAME(LAUNCH_OUT_OF_RESOURCES);
      STAND_IN_NAME(CONTEXT_IS_DESTROYED);
      STAND_IN_NAME(SYSTEM_DRIVER_MISMATCH);
      STAND_IN_NAME(INVALID_CLUSTER_SIZE);
      STAND_IN_NAME(COOPERATIVE_LAUNCH_TOO_LARGE);
      STAND_IN_NAME(NOT_READY);
      STAND_IN_NAME(STREAM_CAPTURE_UNSUPPORTED);
      STAND_IN_NAME(STREAM_CAPTURE_INVALIDATED);
    default: return nullptr;
  }
#undef STAND_IN_NAME
}

}  // namespace

CUuuid autotune::stand_in::uuid_of(CUdevice device) {
  const char* text = std::getenv("AUTOTUNE_STAND_IN_MACHINE");
  const int machine = text != nullptr ? std::atoi(text) : 0;
  CUuuid uuid{{static_cast<char>(device + 1)}};
  std::memcpy(&uuid.bytes[8], &machine, sizeof machine);
  return uuid;
}

STAND_IN_API cuInit(unsigned /*flags*/) { return static_cast<CUresult>(state().settings.init); }

STAND_IN_API cuDriverGetVersion(int* version) {
  *version = state().settings.cuda;
  return CUDA_SUCCESS;
}

STAND_IN_API cuGetErrorName(CUresult error, const char** name) {
  *name = name_of(error);
  return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

STAND_IN_API cuGetErrorString(CUresult /*error*/, const char** text) {
  *text = "from the stand-in driver";
  return CUDA_SUCCESS;
}

STAND_IN_API cuDeviceGetCount(int* count) {
  *count = static_cast<int>(state().settings.gpus.size());
  return CUDA_SUCCESS;
}

STAND_IN_API cuDeviceGet(CUdevice* device, int ordinal) {
  return on_device(ordinal, [&](const Gpu&) {
    *device = ordinal;
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuDeviceGetName(char* name, int length, CUdevice device) {
  return on_device(device, [&](const Gpu& gpu) {
    std::snprintf(name, length, "%s", gpu.name.c_str());
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  return on_device(device, [&](const Gpu&) {
    *uuid = uuid_of(device);
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  return on_device(device, [&](const Gpu& gpu) {
    const std::optional<int> known = attribute_of(gpu, which);
    *value = known.value_or(0);
    return known ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}

STAND_IN_API cuDeviceTotalMem_v2(std::size_t* bytes, CUdevice device) {
  return on_device(device, [&](const Gpu&) {
    *bytes = kMemoryBytes;
    return CUDA_SUCCESS;
  });
}
