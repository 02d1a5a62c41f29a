#pragma once

#include "jit/cuda/module.hpp"
#include "jit/cuda/texture_layout.hpp"

namespace autotune::jit {

/// A texture object in the current context, with the memory behind it.
class Texture : boost::noncopyable {
 public:
  /// `texels` are packed row after row. It waits for the default stream, on which they may still be written.
  Texture(const Driver& driver, const TextureLayout& layout, DeviceMemory texels);
  ~Texture();

  [[nodiscard]] CUtexObject handle() const { return handle_; }

 private:
  /// Delegating to this has the destructor run if the other constructor throws.
  explicit Texture(const Driver& driver) : driver_(driver) {}

  CUDA_RESOURCE_DESC store(const TextureLayout& layout, DeviceMemory texels);

  const Driver& driver_;
  DeviceMemory memory_;
  CUarray array_ = nullptr;
  CUtexObject handle_ = 0;
};

}  // namespace autotune::jit
