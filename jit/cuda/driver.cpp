#include "jit/cuda/driver.hpp"

#include "jit/cuda/diagnosis.hpp"
#include "jit/cuda/shared_library.hpp"

namespace autotune::jit {

Driver::Driver(const Environment& environment) {
  Symptoms symptoms;
  symptoms.named_library = environment.driver;
  symptoms.visible_devices = environment.visible_devices;
  const auto refuse = [&] {
    examine_system("/", symptoms);
    const Diagnosis found = diagnose(symptoms);
    fail_environment("{}. {}", found.cause, found.remedy);
  };

  const auto library = SharedLibrary::open(environment.driver.empty() ? "libcuda.so.1" : environment.driver,
                                           symptoms.load_error);
  if (!library) refuse();
  symptoms.library = path = library->path();

  library->require(init, "cuInit");
  library->require(error_name, "cuGetErrorName");
  library->require(error_string, "cuGetErrorString");
  symptoms.init_result = init(0);
  if (symptoms.init_result != CUDA_SUCCESS) {
    symptoms.init_error = describe(symptoms.init_result);
    refuse();
  }

#define AUTOTUNE_LOAD(member, function, suffix) library->require(member, #function suffix);
  AUTOTUNE_DRIVER_FUNCTIONS(AUTOTUNE_LOAD)
#undef AUTOTUNE_LOAD

  int count = 0;
  check(device_count(&count), "counting GPUs");
  if (count == 0) {
    symptoms.init_result = CUDA_ERROR_NO_DEVICE;
    refuse();
  }

  check(get_version(&cuda_version), "asking for the driver's version");
  // The driver API has no call for the release number, but the real file is named after it.
  const std::string file = path.filename().string();
  constexpr std::string_view kPrefix = "libcuda.so.";
  version = file.starts_with(kPrefix) && file.size() > kPrefix.size() + 4
                ? file.substr(kPrefix.size())
                : fmt::format("CUDA {}.{}", cuda_version / 1000, cuda_version % 1000 / 10);
}

std::string Driver::describe(CUresult result) const {
  const char* name = nullptr;
  const char* text = nullptr;
  if (error_name(result, &name) != CUDA_SUCCESS || error_string(result, &text) != CUDA_SUCCESS)
    return fmt::format("CUDA error {}", static_cast<int>(result));
  return fmt::format("{} ({})", name, text);
}

void Driver::raise(CUresult result, std::string_view doing) const {
  throw DriverError(result, fmt::format("{}: {}", doing, describe(result)));
}

}  // namespace autotune::jit
