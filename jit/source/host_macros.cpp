#include "jit/source/host_macros.hpp"

#include <unordered_map>

#include "base/embedded.hpp"
#include "base/files.hpp"
#include "base/spawn.hpp"
#include "jit/source/outline.hpp"

namespace autotune::jit {
namespace {

using RecordedMacros = std::unordered_map<std::string_view, HostMacro>;

void record(std::string_view text, const MacroGroup& group, RecordedMacros& macros) {
  constexpr std::string_view kStart = "#define ";
  for (std::size_t start = 0; (start = text.find(kStart, start)) != std::string_view::npos;) {
    const std::string_view line = text.substr(start, text.find('\n', start) - start);
    const std::string_view rest = line.substr(kStart.size());
    macros.emplace(rest.substr(0, rest.find_first_of(" (")), HostMacro{&group, line});
    start += line.size();
  }
}

const RecordedMacros& recorded_macros() {
  static const RecordedMacros macros = [] {
    RecordedMacros all(4096);
    record(supplied_text("built_ins.cuh"), macro_groups()[0], all);
    for (const MacroGroup& group : macro_groups())
      record(group.name == "driver" ? "#define CUDA_VERSION CUDART_VERSION" : supplied_text(group.name),
             group, all);
    return all;
  }();
  return macros;
}

/// These differ between the machine that built autotune and the one that it runs on.
constexpr std::string_view kVersions =
    "__GNUC__ __GNUG__ __GNUC_MINOR__ __GNUC_PATCHLEVEL__ __VERSION__ __GXX_ABI_VERSION __GLIBC_MINOR__ "
    "__GLIBCXX__ _GLIBCXX_RELEASE";

/// The macros of the compiler that nvcc would use here. There are none if that is not installed.
const RecordedMacros& installed_macros() {
  constexpr const char* kScript = R"sh(gcc=${NVCC_CCBIN:-gcc}; [ -d "$gcc" ] && gcc=$gcc/gcc
exec "$gcc" -x c++ -dM -E -include bits/c++config.h /dev/null)sh";
  static const std::string text =
      is_plain_file("/bin/sh") ? output_of({"/bin/sh", "-c", kScript}, Seconds(10), {}) : "";
  static const RecordedMacros macros = [] {
    RecordedMacros all;
    record(text, macro_groups()[0], all);
    return all;
  }();
  return macros;
}

}  // namespace

std::string_view supplied_text(std::string_view name) {
  for (const EmbeddedFile& file : supplied_files())
    if (file.name == name) return file.text;
  return {};
}

const std::vector<MacroGroup>& macro_groups() {
  static const std::vector<MacroGroup> groups{
      {"always", "__cpp_lib_*"},
      {"stdint", "",
       "stdint.h cstdint inttypes.h cinttypes bits/stdc++.h cuda.h cuda/std/* cub/cub.cuh "
       "cooperative_groups.h "
       "cublas* cudnn* thrust/device_vector.h torch/* ATen/* c10/*",
       "*"},
      {"float", "", "float.h cfloat bits/stdc++.h cub/cub.cuh torch/* ATen/ATen.h ATen/cuda/CUDAContext.h",
       "cub/* thrust/* cuda/* cooperative_groups* ATen/* c10/* opencv2/* gtest/*"},
      {"errno", "", "errno.h cerrno bits/stdc++.h", "*"},
      {"posix", "", "", "*"},
      {"param", "", "sys/param.h", ""},
      {"driver", "CUDA_VERSION",
       "cuda.h torch/all.h torch/extension.h torch/torch.h torch/types.h ATen/ATen.h ATen/cuda/CUDAContext.h "
       "ATen/cuda/Exceptions.h c10/cuda/CUDAException.h c10/cuda/CUDAGuard.h c10/cuda/CUDAStream.h",
       "torch/* ATen/* c10/* cupti* cudaGL.h cudaEGL.h cudaProfiler.h cuda_egl_interop.h"},
      {"halves", "__CUDA_FP16_* __CUDA_BF16_* __CUDA_FP8_* CU_COMPLEX_H_", "",
       "cublas* cusparse* cusolver* cufft* nccl.h cub/* thrust/* torch/* ATen/* c10/*"},
      {"cccl", "CUB_VERSION CUB_M* CUB_SUBMINOR_VERSION THRUST_* CCCL_VERSION CCCL_M*", "", "cub/* thrust/*"},
      {"libraries", "CUBLAS* CUDNN* CUSPARSE* CUSOLVER* CUFFT* CURAND_VER* CUPTI* NCCL_* NVTX_* NVML_*", "",
       "cublas* cudnn* cusparse* cusolver* cufft* curand.h cupti* nccl.h nvtx3/* nvToolsExt* nvml.h "
       "ATen/cud*"},
      {"pytorch", "TORCH_VERSION* C10_* AT_* CAFFE2_* PY_* PYBIND11_*", "",
       "torch/* ATen/* c10/* pybind11/* Python.h"},
      {"others", "MPI_* MPICH* OMPI_* OPEN_MPI GL_* GLEW_* GLUT_* CV_* GTEST_*", "",
       "mpi.h GL/* opencv2/* gtest/*"},
  };
  return groups;
}

HostMacro find_host_macro(std::string_view name) {
  name = public_name(name);
  if (name.starts_with('_') && among(name, kVersions) && installed_macros().contains(name))
    return installed_macros().at(name);
  if (const auto recorded = recorded_macros().find(name); recorded != recorded_macros().end())
    return recorded->second;
  if (name.size() > 3 && name[0] >= 'A' && name[0] <= '_')
    for (const MacroGroup& group : macro_groups())
      if (matches(name, group.macros)) return {&group};
  return {};
}

std::string private_name(std::string_view name) {
  const bool hidden = (name.starts_with('_') || name.starts_with("CUDA")) && recorded_macros().contains(name);
  return std::string(hidden ? kPrivatePrefix : "").append(name);
}

std::string_view public_name(std::string_view name) {
  return name.substr(name.starts_with(kPrivatePrefix) ? kPrivatePrefix.size() : 0);
}

std::string lines_to_define(const Tokens& names) {
  std::string text;
  Tokens needed = names;
  Words seen;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t i = 0; i < needed.size(); ++i) {
    const std::string_view line = find_host_macro(needed[i]).line;
    if (line.empty() || !seen.insert(line).second) continue;
    const Tokens tokens = split_at_directives(line).front();
    append(needed, slice(tokens, 3));
    text += "#undef " + private_name(tokens[2]) + "\n";
    for (std::size_t j = 0; j < tokens.size(); ++j)
      text += (j == 0 || touches(tokens[j - 1], tokens[j]) ? "" : " ") + private_name(tokens[j]);
    text += '\n';
  }
  return text;
}

}  // namespace autotune::jit
