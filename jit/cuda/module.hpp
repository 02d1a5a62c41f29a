#pragma once

#include <span>
#include <string>

#include "jit/cuda/driver.hpp"
#include "jit/cuda/limits.hpp"

namespace autotune::jit {

/// A kernel in a loaded Module, which must outlive it.
class Function {
 public:
  Function(const Driver& driver, CUfunction handle) : driver_(&driver), handle_(handle) {}

  [[nodiscard]] CUfunction handle() const { return handle_; }

  /// As the driver sees them; the only source for a kernel that came as PTX.
  [[nodiscard]] Resources resources() const;

  /// Opts in to `dynamic_bytes` of shared memory, where that is needed.
  void allow_shared(std::int64_t dynamic_bytes) const;

  /// `geometry` must have passed the checks of limits.hpp.
  void launch(const Geometry& geometry, CUstream stream, void** arguments) const {
    if (!geometry.ordinary()) [[unlikely]]
      return launch_with_attributes(geometry, stream, arguments);
    const auto& [grid, block, cluster, shared, cooperative, dependent] = geometry;
    driver_->check(
        driver_->launch(handle_, narrow(grid[0]), narrow(grid[1]), narrow(grid[2]), narrow(block[0]),
                        narrow(block[1]), narrow(block[2]), narrow(shared), stream, arguments, nullptr),
        "launching");
  }

 private:
  friend class Module;

  static unsigned narrow(std::int64_t value) { return static_cast<unsigned>(value); }
  void launch_with_attributes(const Geometry& geometry, CUstream stream, void** arguments) const;
  void allow_large_clusters() const;
  [[nodiscard]] std::array<int, 3> required_cluster() const;
  [[nodiscard]] int attribute(CUfunction_attribute which) const;

  const Driver* driver_;
  CUfunction handle_;
};

struct DeviceSpan {
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
};

/// A binary loaded into the current context.
class Module {
 public:
  Module(const Driver& driver, const std::string& image);
  Module(Module&& other) noexcept : driver_(other.driver_), handle_(std::exchange(other.handle_, nullptr)) {}
  Module& operator=(Module&&) = delete;
  ~Module();

  [[nodiscard]] Function function(const std::string& entry) const;
  [[nodiscard]] DeviceSpan variable(const std::string& lowered_name) const;

  /// From now on it uses `driver`, another Driver of the same library, so that it can outlive the earlier
  /// one.
  Module& through(const Driver& driver) {
    driver_ = &driver;
    return *this;
  }

 private:
  const Driver* driver_;
  CUmodule handle_ = nullptr;
};

/// Device memory in the current context.
class DeviceMemory {
 public:
  DeviceMemory() = default;
  DeviceMemory(const Driver& driver, std::size_t bytes);
  DeviceMemory(DeviceMemory&& other) noexcept
      : driver_(other.driver_), span_(std::exchange(other.span_, {})) {}
  DeviceMemory& operator=(DeviceMemory&& other) noexcept {
    std::swap(driver_, other.driver_);
    std::swap(span_, other.span_);
    return *this;
  }
  ~DeviceMemory();

  [[nodiscard]] CUdeviceptr address() const { return span_.address; }
  [[nodiscard]] std::size_t bytes() const { return span_.bytes; }
  [[nodiscard]] DeviceSpan span() const { return span_; }

  /// For memory whose context is gone.
  void forget() { span_ = {}; }

 private:
  const Driver* driver_ = nullptr;
  DeviceSpan span_;
};

}  // namespace autotune::jit
