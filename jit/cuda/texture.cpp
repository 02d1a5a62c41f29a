#include "jit/cuda/texture.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace autotune::jit {
namespace {

/// A multiple of every GPU's texture pitch alignment, and what cuMemAllocPitch gives.
constexpr std::size_t kPitchAlignment = 512;

CUarray_format format_of(const TextureLayout& layout) {
  const auto by_width = [&](CUarray_format one, CUarray_format two, CUarray_format four) {
    return layout.channel_bytes == 1 ? one : layout.channel_bytes == 2 ? two : four;
  };
  if (layout.channel == TextureLayout::Channel::floating)
    return layout.channel_bytes == 2 ? CU_AD_FORMAT_HALF : CU_AD_FORMAT_FLOAT;
  if (layout.channel == TextureLayout::Channel::signed_integer)
    return by_width(CU_AD_FORMAT_SIGNED_INT8, CU_AD_FORMAT_SIGNED_INT16, CU_AD_FORMAT_SIGNED_INT32);
  return by_width(CU_AD_FORMAT_UNSIGNED_INT8, CU_AD_FORMAT_UNSIGNED_INT16, CU_AD_FORMAT_UNSIGNED_INT32);
}

CUDA_TEXTURE_DESC describe(const Sampling& sampling) {
  CUDA_TEXTURE_DESC reading{};
  std::fill_n(reading.addressMode, 3, static_cast<CUaddress_mode>(sampling.address));
  reading.filterMode = sampling.interpolated ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT;
  if (sampling.normalized) reading.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  if (!sampling.as_float) reading.flags |= CU_TRSF_READ_AS_INTEGER;
  return reading;
}

}  // namespace

Texture::Texture(const Driver& driver, const TextureLayout& layout, DeviceMemory texels) : Texture(driver) {
  const CUDA_RESOURCE_DESC resource = store(layout, std::move(texels));
  const CUDA_TEXTURE_DESC reading = describe(layout.sampling);
  driver.check(driver.texture_create(&handle_, &resource, &reading, nullptr), "making a texture");
}

Texture::~Texture() {
  if (handle_ != 0) driver_.texture_destroy(handle_);
  if (array_ != nullptr) driver_.array_destroy(array_);
}

CUDA_RESOURCE_DESC Texture::store(const TextureLayout& layout, DeviceMemory texels) {
  const auto check = [&](CUresult result) { driver_.check(result, "making a texture"); };
  const CUarray_format format = format_of(layout);
  const auto channels = static_cast<unsigned>(layout.channels);
  const std::size_t rank = layout.extents.size();
  CUDA_RESOURCE_DESC resource{};
  if (!layout.sampling.array && rank == 1) {
    memory_ = std::move(texels);
    resource.resType = CU_RESOURCE_TYPE_LINEAR;
    resource.res.linear = {memory_.address(), format, channels, layout.bytes()};
    check(driver_.stream_synchronize(nullptr));
    return resource;
  }

  CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_DEVICE, .dstMemoryType = CU_MEMORYTYPE_DEVICE};
  copy.srcDevice = texels.address();
  copy.srcPitch = copy.WidthInBytes = layout.row_bytes();
  copy.srcHeight = copy.Height = layout.extent(1);
  copy.Depth = layout.extent(2);
  if (layout.sampling.array) {
    const CUDA_ARRAY3D_DESCRIPTOR shape{
        layout.extent(0), rank > 1 ? copy.Height : 0, rank > 2 ? copy.Depth : 0, format, channels, 0};
    check(driver_.array_create(&array_, &shape));
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.dstArray = resource.res.array.hArray = array_;
    resource.resType = CU_RESOURCE_TYPE_ARRAY;
  } else {
    copy.dstPitch = (copy.WidthInBytes + kPitchAlignment - 1) / kPitchAlignment * kPitchAlignment;
    copy.dstHeight = copy.Height;
    memory_ = DeviceMemory(driver_, copy.dstPitch * copy.Height);
    copy.dstDevice = memory_.address();
    resource.resType = CU_RESOURCE_TYPE_PITCH2D;
    resource.res.pitch2D = {memory_.address(), format,      channels,
                            layout.extent(0),  copy.Height, copy.dstPitch};
  }
  check(driver_.copy_3d(&copy, nullptr));
  check(driver_.stream_synchronize(nullptr));
  return resource;
}

MadeHandle TextureLayout::make(const Driver& driver, DeviceMemory texels, const std::string& name) const {
  try {
    const auto texture = std::make_shared<Texture>(driver, *this, std::move(texels));
    const CUtexObject handle = texture->handle();
    return {{reinterpret_cast<const char*>(&handle), sizeof handle}, texture};
  } catch (const DriverError& error) {
    if (error.code() != CUDA_ERROR_INVALID_VALUE) throw;
    fail_input("the GPU refuses the texture '{}' of {} texels, so make it smaller: {}", name,
               fmt::join(extents, " x "), error.what());
  }
}

}  // namespace autotune::jit
