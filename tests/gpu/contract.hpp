#pragma once

#include "jit/compile/compiler.hpp"
#include "jit/cuda/module.hpp"
#include "jit/cuda/shared_library.hpp"
#include "tests/gpu/backend.hpp"

namespace autotune::test {

/// A test of what the product assumes of a driver, made in this process with device 0's context current.
class Contract : public OnEachDriver {
 protected:
  struct Loaded {
    jit::Binary binary;
    jit::Module module;
    jit::Function function;
  };

  void SetUp() override {
    OnEachDriver::SetUp();
    if (!driver_) return;
    device_ = jit::query_device(*driver_, 0);
    compiler_.emplace(Environment::read(), device_);
    // Never released: a real context takes long to make, and the next test wants it too.
    CUcontext context = nullptr;
    check(driver_->primary_retain(&context, 0));
    check(driver_->context_set(context));
  }

  void check(CUresult result) const { driver_->check(result, "a call of the test's"); }

  /// For the device, unless `target` says otherwise.
  [[nodiscard]] jit::Binary compile(const std::string& source, jit::Recipe recipe,
                                    const std::string& target = "") const {
    recipe.sources = std::make_shared<jit::Sources>(jit::collect_sources({project_.path("test.cu"), source}));
    jit::Binary binary = compiler_->compile(
        recipe, target.empty() ? jit::choose_target(compiler_->toolkit(), device_) : target);
    if (!binary.ok()) throw std::runtime_error(binary.log);
    return binary;
  }

  [[nodiscard]] Loaded load(const std::string& source, const jit::Recipe& recipe,
                            const std::string& target = "") const {
    jit::Binary binary = compile(source, recipe, target);
    jit::Module loaded(*driver_, binary.image);
    const jit::Function function = loaded.function(binary.entry);
    return {std::move(binary), std::move(loaded), function};
  }

  /// Launches as the product does, and waits.
  CUresult launch(const jit::Function& function, const jit::Geometry& geometry,
                  std::vector<void*> arguments) const {
    try {
      function.allow_shared(geometry.shared_bytes);
      function.launch(geometry, nullptr, arguments.data());
    } catch (const jit::DriverError& error) {
      return error.code();
    }
    return driver_->stream_synchronize(nullptr);
  }

  /// Launches the scripted kernel with a = 2.
  CUresult launch_axpy(const jit::Function& function, const jit::Geometry& geometry, long long n = 0,
                       CUdeviceptr x = 0, CUdeviceptr y = 0) const {
    float a = 2;
    return launch(function, geometry, {&n, &a, &x, &y});
  }

  void upload(CUdeviceptr target, const std::vector<float>& numbers) const {
    check(driver_->upload(target, numbers.data(), numbers.size() * sizeof(float), nullptr));
    check(driver_->stream_synchronize(nullptr));
  }

  [[nodiscard]] std::vector<float> download(jit::DeviceSpan source) const {
    std::vector<float> numbers(source.bytes / sizeof(float));
    check(driver_->download(numbers.data(), source.address, source.bytes, nullptr));
    check(driver_->stream_synchronize(nullptr));
    return numbers;
  }

  /// A function of the driver that the product does not load; null if this driver lacks it.
  template <class Signature>
  Signature* entry_point(const char* symbol) const {
    std::string why;
    Signature* function = nullptr;
    jit::SharedLibrary::open(driver_->path, why).value().find(function, symbol);
    return function;
  }

  jit::Device device_;
  std::optional<jit::Compiler> compiler_;
};

}  // namespace autotune::test
