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
    "new numbers numeric optional ostream queue random ranges ratio regex semaphore set shared_mutex "
    "source_location span "
    "sstream stack stdexcept streambuf string string_view system_error thread tuple type_traits typeindex "
    "typeinfo unordered_map unordered_set utility valarray variant vector version";

/// These headers of the toolkit and of the system have nothing for the device.
constexpr std::string_view kHostHeaders =
    "device_launch_parameters.h* device_functions.h* cuda_profiler_api.h* cudaProfiler.h* cuda_gl_interop.h* "
    "cuda_device_runtime_api.h cuda_occupancy.h cudaTypedefs.h cuda_egl_interop.h* cudaGL.h* cudaEGL.h* "
    "cublas* cusparse* cusolver* cudnn* curand.h* cupti* nccl.h* "
    "nvtx3/* nvToolsExt* nvml.h* nvrtc.h* cub/device/* mpi.h* GL/* opencv2/* gtest/*";

/// Of these, the system has all.
constexpr std::string_view kSystemHeaders =
    "unistd.h fcntl.h getopt.h pthread.h dirent.h dlfcn.h malloc.h memory.h strings.h libgen.h omp.h "
    "endian.h "
    "byteswap.h alloca.h features.h sched.h execinfo.h cxxabi.h netdb.h poll.h cpuid.h *intrin.h sys/* "
    "netinet/* "
    "arpa/*";

constexpr std::string_view kToolkitHeaders =
    "cuda* cub/* thrust/* nv/* crt/* cooperative_groups* mma.h cuComplex.h curand* cufft* math_constants.h "
    "math_functions.h builtin_types.h driver_types.h driver_functions.h vector_types.h vector_functions.h "
    "device_* texture_* surface_* sm_* library_types.h channel_descriptor.h";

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

bool is_system_header(std::string_view header) {
  return is_standard_header(header) || matches(header, kSystemHeaders);
}

bool is_pytorch_header(std::string_view header) {
  return matches(header, "torch/* ATen/* c10/* pybind11/* Python.h") && !header.starts_with("ATen/native/");
}

bool is_known_header(std::string_view header) {
  return is_system_header(header) || is_pytorch_header(header) || is_sample_helper(header) ||
         matches(header, kHostHeaders) || matches(header, kToolkitHeaders);
}

bool may_define(std::string_view header, const MacroGroup& group) {
  // A C header has what the standard says and, as far as they matter here, no more.
  const std::string_view bare = header.substr(0, header.find('.'));
  const bool is_plain =
      among(bare, kCHeaders) || (header.starts_with('c') && among(header.substr(1), kCHeaders));
  if (group.name == "posix") return is_plain ? matches(bare, "*signal *fenv *inttypes *wchar") : true;
  return matches(header, group.doubtful) && !is_plain && !header.starts_with("cuda_runtime");
}

bool is_unused_header(std::string_view header, const DeviceCode& code) {
  if (matches(header, kHostHeaders) || matches(header, kSystemHeaders) || is_pytorch_header(header))
    return true;
  if (header.starts_with("thrust/")) {
    // Each of Thrust's headers is named after what it declares.
    const std::string_view file = header.substr(header.rfind('/') + 1);
    return !code.of_thrust.contains(file.substr(0, file.find('.')));
  }
  if (header.starts_with("cub/")) return !mentions_start(code, {"cub"});
  if (header.starts_with("cuda_runtime")) return true;
  if (header == "cufft.h") return !mentions_start(code, {"cufft"});
  return header == "cuda.h" &&
         !mentions_start(code, {"CU_", "cuuint", "CUtensor", "CUtexObject", "CUsurfObject", "CUdeviceptr"});
}

bool is_sample_helper(std::string_view header) {
  return among(
      header.substr(header.rfind('/') + 1),
      "helper_cuda.h helper_cuda_drvapi.h helper_functions.h helper_gl.h helper_image.h helper_string.h "
      "helper_timer.h");
}

std::vector<std::string> implied_headers(const DeviceCode& code, const Words& included, const Words& taken) {
  const auto includes = [&](std::string_view patterns) {
    return std::ranges::any_of(included, [&](std::string_view header) { return matches(header, patterns); });
  };
  const auto names = [&](const Words& words, std::string_view patterns) {
    return std::ranges::any_of(
        words, [&](std::string_view name) { return matches(name, patterns) && !taken.contains(name); });
  };
  // A spec may name a type that the source does not know.
  const Words& typed =
      includes("cublas* cusparse* cusolver* cufft* nccl.h cub/* thrust/* torch/* ATen/* c10/*")
          ? code.mentioned
          : code.named_outside;
  std::vector<std::string> headers;
  if (!code.of_thrust.empty()) headers = {"<thrust/functional.h>", "<thrust/pair.h>", "<thrust/tuple.h>"};
  if (names(typed, "half half2 __half* __float2half* __floats2half*")) headers.emplace_back("<cuda_fp16.h>");
  if (names(typed, "nv_bfloat16* __nv_bfloat16* __bfloat16* __float2bfloat16*"))
    headers.emplace_back("<cuda_bf16.h>");
  if (names(typed, "__nv_fp8*")) headers.emplace_back("<cuda_fp8.h>");
  if (names(typed, "cuComplex cuFloatComplex cuDoubleComplex make_cu*"))
    headers.emplace_back("<cuComplex.h>");
  if (includes("cub/* thrust/*") &&
      (names(code.mentioned, "CUB_* THRUST_* CCCL_*") || names(code.tested, "CUB_* THRUST_* CCCL_*")))
    append(headers, std::vector<std::string>{"<cub/version.cuh>", "<thrust/version.h>"});
  if (code.names_pytorch ||
      (includes("torch/* ATen/* c10/*") && names(code.mentioned, "C10_* CUDA_KERNEL_* at c10 torch")))
    headers.emplace_back("<autotune/pytorch.cuh>");
  return headers;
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
  if (code.mentioned.contains("numeric_limits"))
    macros.emplace_back("AUTOTUNE_WITH_LIMITS");  // For pytorch.cuh.
  std::string text;
  for (const std::string& macro : macros) text += fmt::format("#ifndef {0}\n#define {0}\n#endif\n", macro);
  return text;
}

std::map<std::string, std::string> substitute_headers(const DeviceCode& code, bool whole) {
  std::map<std::string, std::string> headers{{"stdint.h", "#include <cuda/std/cstdint>\n"},
                                             {"stdlib.h", "\n"}};
  if (!whole) headers["autotune/pytorch.cuh"] = supplied_text("pytorch.cuh");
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
