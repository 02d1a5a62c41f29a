#pragma once

#include <nvrtc.h>

#include <map>
#include <memory>
#include <vector>

#include "jit/cuda/shared_library.hpp"

#define AUTOTUNE_NVRTC_FUNCTIONS(X)         \
  X(version, nvrtcVersion)                  \
  X(count_archs, nvrtcGetNumSupportedArchs) \
  X(get_archs, nvrtcGetSupportedArchs)      \
  X(error_string, nvrtcGetErrorString)      \
  X(create, nvrtcCreateProgram)             \
  X(destroy, nvrtcDestroyProgram)           \
  X(add_name, nvrtcAddNameExpression)       \
  X(compile, nvrtcCompileProgram)           \
  X(lowered_name, nvrtcGetLoweredName)      \
  X(log_size, nvrtcGetProgramLogSize)       \
  X(get_log, nvrtcGetProgramLog)            \
  X(ptx_size, nvrtcGetPTXSize)              \
  X(get_ptx, nvrtcGetPTX)                   \
  X(cubin_size, nvrtcGetCUBINSize)          \
  X(get_cubin, nvrtcGetCUBIN)

namespace autotune::jit {

/// NVRTC's functions.
struct Nvrtc {
  explicit Nvrtc(const SharedLibrary& library);

  /// Throws an environment Error unless `result` is success.
  void check(nvrtcResult result) const;

// NOLINTNEXTLINE(bugprone-macro-parentheses): `member` is a declarator.
#define AUTOTUNE_DECLARE(member, function) decltype(&::function) member = nullptr;
  AUTOTUNE_NVRTC_FUNCTIONS(AUTOTUNE_DECLARE)
#undef AUTOTUNE_DECLARE
};

/// One compile. `api` must outlive it.
class NvrtcProgram : boost::noncopyable {
 public:
  NvrtcProgram(const Nvrtc& api, const std::string& text, const std::map<std::string, std::string>& headers);
  ~NvrtcProgram() { api_.destroy(&handle_); }

  /// `expressions` are those for which `lowered` will be asked.
  nvrtcResult compile(const std::vector<std::string>& options,
                      const std::vector<std::string>& expressions = {});

  [[nodiscard]] std::string lowered(const std::string& expression) const;
  [[nodiscard]] std::string log() const;
  [[nodiscard]] std::string ptx() const { return fetch(api_.ptx_size, api_.get_ptx); }
  [[nodiscard]] std::string cubin() const { return fetch(api_.cubin_size, api_.get_cubin); }

 private:
  std::string fetch(decltype(Nvrtc::log_size) get_size, decltype(Nvrtc::get_log) get) const;

  const Nvrtc& api_;
  nvrtcProgram handle_ = nullptr;
};

}  // namespace autotune::jit
