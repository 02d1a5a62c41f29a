// The kernels of twins.cuh, compiled for the host as a grid of one thread.
#include "tests/support/stand_in/twins.hpp"

#include <cstring>

#include "tests/support/stand_in/tensor_maps.hpp"

namespace autotune::twins {
namespace {

// The stand-in's lock guards these two.
CUctx_st* running_in = nullptr;
struct Fault {};

constexpr int first_thread() { return 0; }
constexpr int thread_count() { return 1; }
void wait_for_earlier_step() {}
void spend(int microseconds) { running_in->clock_ms += microseconds / 1e3; }

template <class T>
T& at(T* array, long long index) {
  const auto address =
      reinterpret_cast<CUdeviceptr>(array) + index * sizeof(T);  // NOLINT(bugprone-sizeof-expression)
  if (address % alignof(T) != 0) running_in->pending = CUDA_ERROR_MISALIGNED_ADDRESS;
  if (!running_in->maps(address, sizeof(T)))
    running_in->pending = CUDA_ERROR_ILLEGAL_ADDRESS;  // NOLINT(bugprone-sizeof-expression)
  if (running_in->pending != CUDA_SUCCESS) throw Fault();
  return array[index];
}

using TensorMap = stand_in::TensorMap;

/// Calls `use` with each element of each box of `rows` by `columns` floats, as a GPU loads them.
template <class Use>
void for_each_in_boxes(const TensorMap& map, int height, int width, int rows, int columns, const Use& use) {
  if (static_cast<int>(map.box[0]) != columns || static_cast<int>(map.box[1]) != rows) return;
  for (int row = 0; row < height; ++row)
    for (int column = 0; column < width; ++column) {
      const bool inside =
          static_cast<cuuint64_t>(row) < map.extents[1] && static_cast<cuuint64_t>(column) < map.extents[0];
      use(row, column,
          inside ? at(stand_in::host_pointer<float>(map.address + row * map.strides[1]), column) : 0);
    }
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): it stands for a declaration's start.
#define TWIN(name) void name
#define BY_VALUE
#define __device__  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming): CUDA's name.
#include "tests/support/twins.cuh"
#undef __device__

template <class... Parameters>
void play(void (*kernel)(Parameters...), void** arguments) {
  const auto next = [&]<class Value>(Value* /*type*/) {
    Value value;
    std::memcpy(static_cast<void*>(&value), *arguments++,
                sizeof value);  // NOLINT(bugprone-sizeof-expression)
    return value;
  };
  std::apply(kernel, std::tuple<Parameters...>{next(static_cast<Parameters*>(nullptr))...});
}

}  // namespace
}  // namespace autotune::twins

bool autotune::stand_in::run_twin(CUctx_st& context, const CUfunc_st& function, void** arguments) {
  using namespace twins;
  if (!function.name.starts_with("twin_")) return false;
  running_in = &context;
  try {
    if (function.name == "twin_split") play(twin_split, arguments);
    if (function.name == "twin_combine") play(twin_combine, arguments);
    if (function.name == "twin_count") play(twin_count, arguments);
    if (function.name == "twin_affine") play(twin_affine, arguments);
    if (function.name == "twin_rows") play(twin_rows, arguments);
    if (function.name == "twin_strided") play(twin_strided, arguments);
    if (function.name == "twin_tiles") play(twin_tiles, arguments);
    if (function.name == "twin_bytes") play(twin_bytes, arguments);
    if (function.name == "twin_rotate") play(twin_rotate, arguments);
  } catch (const Fault&) {
    return true;  // The context has the error.
  }
  return true;
}
