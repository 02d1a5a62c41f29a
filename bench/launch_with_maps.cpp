#include "bench/launch_with_maps.hpp"

#include <fstream>

#include "tuner/formats/load.hpp"
#include "tuner/problem/program.hpp"

namespace autotune::bench {
namespace {

constexpr const char* kSource = R"(struct alignas(128) Map { unsigned long long opaque[16]; };
__global__ void mapped(const __grid_constant__ Map a, const __grid_constant__ Map b, int m, int n, float* parts, float* out) {
  if (blockIdx.x == 0 && threadIdx.x == 0) out[0] = (parts[0] = m) + n;
})";

constexpr const char* kSpec = R"toml(
kernel = "mapped"
args = [
  { name = "m", type = "int32" },
  { name = "n", type = "int32" },
  { name = "a", type = "float", shape = ["m", "n"] },
  { name = "b", type = "float", shape = ["m", "n"] },
  { name = "out", type = "float", size = 1, access = "out" },
]
locals = [
  { name = "a_map", tensor_map = { of = "a", box = ["ROWS", 32], swizzle = 128 } },
  { name = "b_map", tensor_map = { of = "b", box = ["ROWS", 32], swizzle = 128 } },
  { name = "parts", type = "float", size = "m * n" },
]
problem = { m = 400, n = 64 }
params = { ROWS = [64, 128] }
launch = { block = 128, grid = "ceil_div(m, ROWS)", args = ["a_map", "b_map", "m", "n", "parts", "out"] }
)toml";

}  // namespace

void compare_launches_with_maps(const Application& host, const Session& session, const fs::path& folder) {
  std::ofstream(folder / "mapped.cu") << kSource;
  std::ofstream(folder / "mapped.toml") << kSpec;
  const Kernel kernel = session.kernel(folder / "mapped.toml");
  const std::int64_t rows = std::get<std::int64_t>(kernel.tune().config.at("ROWS"));
  const tuner::Program program(tuner::load_spec(folder / "mapped.toml"));
  const tuner::Binding binding(program.spec(), jit::query_device(host.driver, 0), {400, 64});
  const jit::Binary binary = compile_by_hand(program, binding, {tuner::Value(rows)});
  const jit::Module module(host.driver, binary.image);
  CUfunction function = module.function(binary.entry).handle();

  const jit::DeviceMemory memory(host.driver, 1 << 20);
  float *a = host.buffer(0), *b = host.buffer(1), *out = reinterpret_cast<float*>(memory.address()),
        *parts = out + 64;
  const auto raw = [&](std::int64_t size) {
    int m = static_cast<int>(size), n = 64;
    const std::array<cuuint64_t, 2> extents{64, static_cast<cuuint64_t>(m)};
    const cuuint64_t stride = 64 * sizeof(float);
    const std::array<cuuint32_t, 2> box{32, static_cast<cuuint32_t>(rows)}, steps{1, 1};
    CUtensorMap a_map, b_map;
    for (const auto& [map, data] : {std::pair(&a_map, a), std::pair(&b_map, b)})
      host.driver.check(
          host.driver.encode_tensor_map(map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, data, extents.data(),
                                        &stride, box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                                        CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
          "encoding");
    std::array<void*, 6> arguments{&a_map, &b_map, &m, &n, &parts, &out};
    host.driver.check(host.driver.launch(function, static_cast<unsigned>((m + rows - 1) / rows), 1, 1, 128, 1,
                                         1, 0, host.stream, arguments.data(), nullptr),
                      "launching");
  };
  const auto ours = [&](std::int64_t m) { kernel(host.stream, m, 64, a, b, out); };
  compare_batches(
      host, "two tensor maps and a workspace", [](int) -> std::int64_t { return 400; }, raw, ours);
  compare_batches(
      host, "the same with a new size each time", [](int i) -> std::int64_t { return 460 - i; }, raw, ours);
  fmt::print("{} launches missed\n", kernel.misses());
}

}  // namespace autotune::bench
