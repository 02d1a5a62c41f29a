// Runs the kernels of planted.cuh on the host, as a grid of one thread.
#include "tests/support/stand_in/planted.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tests/support/planted.hpp"

namespace autotune::stand_in {
namespace {

/// Turns an access that a GPU would refuse into the context's pending fault.
class PlantedMachine {
 public:
  explicit PlantedMachine(CUctx_st& context) : context_(context) {}

  static float nan() { return NAN; }
  void spend(int microseconds) { context_.clock_ms += microseconds / 1e3; }
  void store_one(long long address) { store(address, 4); }
  void store_pair(long long address) { store(address, 8); }

  /// Whether `count` elements of `width` bytes can be accessed. If not, the kernel has faulted.
  bool reaches(long long address, long long count, long long width) {
    if (context_.pending != CUDA_SUCCESS) return false;
    if (address % width != 0)
      context_.pending = CUDA_ERROR_MISALIGNED_ADDRESS;
    else if (count > 0 && !context_.maps(address, count * width))
      context_.pending = CUDA_ERROR_ILLEGAL_ADDRESS;
    return context_.pending == CUDA_SUCCESS;
  }

 private:
  void store(long long address, int width) {
    if (reaches(address, 1, width)) std::memset(host_pointer<void>(address), 0x41, width);
  }

  CUctx_st& context_;
};

std::optional<planted::Script> planted_script_of(const CUfunc_st& function) {
  const auto& variables = function.module->image.variables;
  const auto found = variables.find(function.name + "_script");
  planted::Script script{};
  if (found == variables.end() || found->second.size() != sizeof script) return std::nullopt;
  std::memcpy(&script, found->second.data(), sizeof script);
  return script;
}

planted::Call planted_call_of(const planted::Script& script, void** arguments) {
  const auto integer = [&] { return *static_cast<int*>(*arguments++); };
  const auto address = [&] { return *static_cast<CUdeviceptr*>(*arguments++); };
  planted::Call call{};
  call.planes = script.sizes > 2 ? integer() : 1;
  call.rows = script.sizes > 1 ? integer() : 1;
  call.columns = integer();
  call.stride = script.strided != 0 ? integer() : call.columns;
  call.x = host_pointer<float>(address());
  call.y = host_pointer<float>(address());
  call.note = host_pointer<int>(address());
  return call;
}

}  // namespace

bool run_planted(CUctx_st& context, const CUfunc_st& function, void** arguments) {
  using planted::address_of;
  const std::optional<planted::Script> script = planted_script_of(function);
  if (!script) return false;
  const planted::Call call = planted_call_of(*script, arguments);
  const long long count = planted::value_of(planted::kProduct, call);
  // The last row lies before the first if the stride is negative.
  const long long last_row = (1LL * call.planes * call.rows - 1) * call.stride;
  const long long lowest = address_of(call.x) + 4 * std::min(last_row, 0LL);
  PlantedMachine machine(context);
  if (machine.reaches(lowest, count > 0 ? std::abs(last_row) + call.columns : 0, 4) &&
      machine.reaches(address_of(call.y), count, 4) && machine.reaches(address_of(call.note), 1, 4))
    planted::run(*script, call, 0, 1, machine);
  return true;
}

}  // namespace autotune::stand_in
