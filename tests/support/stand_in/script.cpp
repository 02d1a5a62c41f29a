// Does on the host what scripted_kernel.cpp does on a GPU.
#include "tests/support/script.hpp"

#include <unistd.h>

#include <cmath>
#include <cstring>
#include <fstream>
#include <thread>

#include "tests/support/stand_in/state.hpp"

namespace autotune::stand_in {
namespace {

std::optional<test::Script> script_of(const CUfunc_st& function) {
  const auto& variables = function.module->image.variables;
  const auto found = variables.find(function.name + "_script");
  test::Script script{};
  if (found == variables.end() || found->second.size() != sizeof script ||
      function.kernel.parameters.size() != 4)
    return std::nullopt;
  std::memcpy(&script, found->second.data(), sizeof script);
  return script;
}

/// A texture's texels as packed floats, or empty if `handle` is no texture.
std::vector<float> texels_of(const CUctx_st& context, CUtexObject handle) {
  const auto found = context.textures.find(handle);
  if (found == context.textures.end()) return {};
  const auto& [first, row_bytes, pitch, rows] = found->second;
  std::vector<float> texels(rows * row_bytes / sizeof(float));
  for (std::size_t row = 0; row < rows; ++row)
    std::memcpy(&texels[row * row_bytes / sizeof(float)], first + row * pitch, row_bytes);
  return texels;
}

void log_span(int microseconds) {
  const auto now = [] { return std::chrono::steady_clock::now().time_since_epoch().count(); };
  const auto start = now();
  std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
  std::ofstream(state().settings.spans, std::ios::app) << start << ' ' << now() << '\n';
}

}  // namespace

void log_launch(const CUfunc_st& function, unsigned long long threads) {
  if (script_of(function)) state().last_threads = threads;
  if (const auto script = script_of(function); script && !state().settings.log.empty())
    std::ofstream(state().settings.log, std::ios::app)
        << getpid() << ' ' << threads << ' ' << script->fault << ' ' << script->microseconds << '\n';
}

bool run_script(CUctx_st& context, const CUfunc_st& function, void** arguments) {
  using namespace test;
  const std::optional<Script> script = script_of(function);
  if (!script) return false;
  const auto n = *static_cast<long long*>(arguments[0]);
  const auto a = *static_cast<float*>(arguments[1]);
  const auto x = *static_cast<CUdeviceptr*>(arguments[2]), y = *static_cast<CUdeviceptr*>(arguments[3]);
  const bool shows =
      script->only_at == 0 || script->only_at == n || (script->only_at == kWhereMisaligned && y % 8 != 0);
  const Fault fault = shows ? script->fault : kNoFault;

  const auto store = [&](CUdeviceptr buffer, long long index, float value) {
    const CUdeviceptr address = buffer + index * sizeof(float);
    if (context.maps(address, sizeof(float)))
      *host_pointer<float>(address) = value;
    else
      context.pending = CUDA_ERROR_ILLEGAL_ADDRESS;
  };
  const std::vector<float> texels = texels_of(context, x);
  const float* in = texels.empty() ? host_pointer<float>(x) : texels.data();
  if (n > 0 && !((std::ssize(texels) >= n || context.maps(x, n * sizeof(float))) &&
                 context.maps(y, n * sizeof(float)))) {
    context.pending = CUDA_ERROR_ILLEGAL_ADDRESS;
    return true;
  }
  for (long long i = 0; i < (fault == kWritesHalf ? n / 2 : n); ++i) {
    if (fault == kSkipsOne && i == n / 2) continue;
    float& out = host_pointer<float>(y)[i];
    out = fault == kWritesNan && i == n / 2 ? NAN : std::fma(a, in[i], script->adds != 0 ? out : 0);
  }
  if (fault == kIllegalAddress) store(0, 0, 7);
  if (fault == kWritesPastEnd) store(y, n, 7);
  if (fault == kWritesBeforeStart) store(y, -1, 7);
  if (fault == kWritesInput) store(x, 0, 7);
  if (fault == kOverstays) context.busy_until = std::chrono::steady_clock::now() + std::chrono::seconds(3);
  if (context.gpu.watts != 0)
    context.busy_until = std::max(context.busy_until, std::chrono::steady_clock::now()) +
                         std::chrono::microseconds(script->microseconds);
  if (!state().settings.spans.empty()) log_span(script->microseconds);
  context.clock_ms += fault == kOverstays ? 3000 : script->microseconds / 1e3;
  return true;
}

}  // namespace autotune::stand_in
