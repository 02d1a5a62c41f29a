#include "jit/source/headers.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace autotune::jit {
namespace {

constexpr std::string_view kCHeaders =
    "assert complex ctype errno fenv float inttypes limits locale math setjmp signal stdalign stdarg "
    "stdbool stddef stdint stdio stdlib string time uchar wchar wctype";

constexpr std::string_view kCppHeaders =
    "algorithm any array atomic barrier bit bitset charconv chrono compare complex concepts "
    "condition_variable deque exception execution filesystem format forward_list fstream functional future "
    "initializer_list iomanip ios iosfwd iostream istream iterator latch limits list locale map memory mutex "
    "new numbers numeric optional ostream queue random ranges ratio regex semaphore set shared_mutex span "
    "sstream stack stdexcept streambuf string string_view system_error thread tuple type_traits typeindex "
    "typeinfo unordered_map unordered_set utility valarray variant vector version";

/// These headers of the toolkit and of the system have nothing for the device.
constexpr std::string_view kHostHeaders =
    "device_launch_parameters.h* device_functions.h* cuda_profiler_api.h* cudaProfiler.h* cuda_gl_interop.h* "
    "cuda_egl_interop.h* cudaGL.h* cudaEGL.h* cublas* cusparse* cusolver* cudnn* curand.h* cupti* nccl.h* "
    "nvtx3/* nvToolsExt* nvml.h* nvrtc.h* cub/device/* unistd.h* fcntl.h* getopt.h* pthread.h* dirent.h* "
    "dlfcn.h* malloc.h* memory.h* strings.h* libgen.h* sys/* omp.h* mpi.h* GL/* opencv2/* gtest/*";

/// Whether some name in `code` holds one of `pieces`, in any letter case.
bool mentions_like(const DeviceCode& code, const std::vector<std::string>& pieces) {
  return std::ranges::any_of(code.mentioned, [&](std::string_view name) {
    const std::string lower = lower_case(name);
    return std::ranges::any_of(pieces,
                               [&](const auto& piece) { return lower.find(piece) != std::string::npos; });
  });
}

/// Whether some name in `code` begins with one of `starts`, or a condition tests one of them.
bool mentions_start(const DeviceCode& code, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) {
    const auto name = code.mentioned.lower_bound(start);
    return code.tested.contains(start) || (name != code.mentioned.end() && name->starts_with(start));
  });
}

}  // namespace

bool is_standard_header(std::string_view header) {
  if (header == "bits/stdc++.h") return true;
  if (header.ends_with(".h")) return among(header.substr(0, header.size() - 2), kCHeaders);
  return among(header, kCppHeaders) || (header.starts_with('c') && among(header.substr(1), kCHeaders));
}

bool is_unused_header(std::string_view header, const DeviceCode& code) {
  if (matches(header, kHostHeaders)) return true;
  if (header.starts_with("thrust/")) {
    // Each of Thrust's headers is named after what it declares.
    const std::string_view file = header.substr(header.rfind('/') + 1);
    return !code.of_thrust.contains(file.substr(0, file.find('.')));
  }
  if (header.starts_with("cub/")) return !mentions_start(code, {"cub"});
  if (header.starts_with("cuda_runtime")) return !mentions_start(code, {"CUDART_VERSION"});
  if (header == "cufft.h") return !mentions_start(code, {"cufft"});
  return header == "cuda.h" &&
         !mentions_start(code, {"CUDA_VERSION", "CUtensor", "CUtexObject", "CUsurfObject", "CUdeviceptr"});
}

bool is_sample_helper(std::string_view header) {
  return among(
      header.substr(header.rfind('/') + 1),
      "helper_cuda.h helper_cuda_drvapi.h helper_functions.h helper_gl.h helper_image.h helper_string.h "
      "helper_timer.h");
}

std::vector<std::string> thrust_headers(const DeviceCode& code) {
  if (code.of_thrust.empty()) return {};
  return {"<thrust/functional.h>", "<thrust/pair.h>", "<thrust/tuple.h>"};
}

std::string macros_to_trim_headers(const DeviceCode& code) {
  std::vector<std::string> macros;
  // Without any 16-bit float, CUB 3.0 takes a path that is meant for them for every type, and asserts.
  if (!mentions_like(code, {"bfloat", "bf16", "fp8", "fp6", "fp4", "nv_"}))
    macros.emplace_back("CCCL_DISABLE_BF16_SUPPORT");
  // These are the include guards of the largest parts of <cuda/ptx>, which CUB includes and does not use.
  if (!mentions_like(code, {"ptx", "##"}))
    for (const std::string& part :
         split("LD ST MULTIMEM_LD_REDUCE MULTIMEM_RED TCGEN05_LD TCGEN05_MMA TCGEN05_MMA_WS TCGEN05_ST", " "))
      macros.push_back(fmt::format("_CUDA_PTX_{}_H_", part));
  std::string text;
  for (const std::string& macro : macros) text += fmt::format("#ifndef {0}\n#define {0}\n#endif\n", macro);
  return text;
}

std::map<std::string, std::string> substitute_headers(const DeviceCode& code, bool whole) {
  std::map<std::string, std::string> headers{{"stdint.h", "#include <cuda/std/cstdint>\n"},
                                             {"stdlib.h", "\n"}};
  // The real <cub/cub.cuh> includes the device-wide algorithms, which are host code. In this list, a header
  // that has words after it is included only if some name in the code holds one of them.
  std::string& cub = headers["cub/cub.cuh"] = "#pragma once\n";
  for (const std::string& part :
       split("thread/thread_load, thread/thread_operators, thread/thread_reduce, thread/thread_store, "
             "util_ptx, util_type, block/block_adjacent_difference adjacent, block/block_discontinuity "
             "discontinuity, block/block_exchange exchange, block/block_histogram histo, block/block_load "
             "load, block/block_merge_sort sort merge, block/block_radix_rank radix, block/block_radix_sort "
             "radix, block/block_reduce reduce, block/block_run_length_decode runlength, block/block_scan "
             "scan, block/block_shuffle shuffle, block/block_store store, warp/warp_exchange exchange, "
             "warp/warp_load warpload warp_load, warp/warp_merge_sort sort, warp/warp_reduce reduce, "
             "warp/warp_scan scan, warp/warp_store warpstore warp_store",
             ",")) {
    const std::vector<std::string> words = split(part, " ");
    if (whole || words.size() == 1 || mentions_like(code, {words.begin() + 1, words.end()}))
      cub += fmt::format("#include <cub/{}.cuh>\n", words[0]);
  }
  return headers;
}

}  // namespace autotune::jit
