// A stand-in for the CUDA driver, loaded through AUTOTUNE_DRIVER. Device memory is host memory, work is done
// as it is queued, and events read a clock that only scripts advance. tests/gpu holds it to the real driver.
#pragma once

#include <cuda.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <set>

#include "tests/support/stand_in/image.hpp"
#include "tests/support/stand_in/settings.hpp"

// Entry points are spelled with the suffix of their symbol, since cuda.h's macros change between versions.
#define STAND_IN_API extern "C" __attribute__((visibility("default"))) CUresult

// The types behind the driver's opaque handles.

struct CUfunc_st {
  std::string name;
  autotune::stand_in::Kernel kernel;
  CUmodule module;
  int max_dynamic_shared;
  bool large_clusters = false;
};

struct CUmod_st {
  CUcontext context;
  autotune::stand_in::Image image;
  std::map<std::string, CUfunc_st> functions;
};

struct CUevent_st {
  std::optional<double> clock_ms;
  std::chrono::steady_clock::time_point done;
};

struct CUgraph_st {
  std::vector<std::function<CUresult(CUctx_st&)>> nodes;
  bool spoilt = false;
};

struct CUgraphExec_st : CUgraph_st {};

struct CUstream_st {
  static inline std::atomic<unsigned long long> last_id = 0;

  CUcontext context;
  std::unique_ptr<CUgraph_st> capture;
  unsigned long long id = ++last_id;
};

struct CUarray_st {
  std::size_t row_bytes;
  std::vector<char> texels;
};

/// What a texture object reads.
struct Texels {
  const char* first;
  std::size_t row_bytes;
  std::size_t pitch;
  std::size_t rows;
};

struct CUctx_st {
  unsigned long long id;
  CUdevice device;
  const autotune::stand_in::Gpu& gpu;
  int retained = 0;
  std::map<CUdeviceptr, std::size_t> mapped;  ///< Every range that a kernel may touch.
  std::map<CUdeviceptr, std::vector<char>> allocations;
  std::list<CUmod_st> modules;
  std::list<CUevent_st> events;
  std::list<CUstream_st> streams;
  std::list<CUarray_st> arrays;
  std::map<CUtexObject, Texels> textures;
  double clock_ms = 0;
  std::chrono::steady_clock::time_point busy_until;
  CUresult pending = CUDA_SUCCESS;  ///< A kernel's fault, which shows at the next wait.

  [[nodiscard]] bool maps(CUdeviceptr address, std::size_t bytes) const {
    auto range = mapped.upper_bound(address);
    if (range == mapped.begin()) return false;
    --range;
    return address + bytes <= range->first + range->second;
  }
};

namespace autotune::stand_in {

inline constexpr std::size_t kMemoryBytes = std::size_t{1} << 30;
inline constexpr int kSharedWithoutOptIn = 48 * 1024;

struct State {
  const Settings settings = read_settings();
  std::mutex mutex;              ///< Guards the rest, and all that a handle leads to.
  std::list<CUctx_st> contexts;  ///< Destroyed ones too, since they may still be current.
  std::map<CUdevice, CUcontext> primaries;
  std::set<CUcontext> live;
  unsigned long long last_id = 0;
  unsigned long long last_threads = 0;  ///< Of a block of the last scripted launch.
  CUresult sticky = CUDA_SUCCESS;       ///< After a fault, no context of the process works again.
};

/// Never destroyed, as a client's own static objects may call the driver at exit.
inline State& state() {
  static State& instance = *new State;
  return instance;
}

/// It takes in the number in AUTOTUNE_STAND_IN_MACHINE, so that tests that differ in that share no GPU.
CUuuid uuid_of(CUdevice device);

inline thread_local CUcontext current_context = nullptr;

inline bool is_created(CUstream stream) {
  return stream != nullptr && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD;
}

/// Makes the calling thread's default stream one that can capture.
inline CUstream resolve(CUstream stream) {
  thread_local CUstream_st own;
  own.context = current_context;
  return stream == CU_STREAM_PER_THREAD ? &own : stream;
}

/// Runs `work` on the calling thread's context, under the lock, if that context is usable.
template <class Work>
CUresult in_context(const Work& work) {
  const std::lock_guard lock(state().mutex);
  if (state().sticky != CUDA_SUCCESS) return state().sticky;
  if (current_context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  if (!state().live.contains(current_context)) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
  return work(*current_context);
}

template <class Work>
CUresult on_device(CUdevice device, const Work& work) {
  const std::lock_guard lock(state().mutex);
  const std::vector<Gpu>& gpus = state().settings.gpus;
  if (device < 0 || device >= static_cast<int>(gpus.size())) return CUDA_ERROR_INVALID_DEVICE;
  return work(gpus[device]);
}

/// Runs `work` now, or adds it to the graph that `stream` is capturing. Needs the lock.
template <class Work>
CUresult submit(CUctx_st& context, CUstream stream, const Work& work) {
  if (!is_created(stream) || !stream->capture) return work(context);
  stream->capture->nodes.emplace_back(work);
  return CUDA_SUCCESS;
}

/// For a call that `stream`'s capture forbids: whether there is one, which is then spoilt. Needs the lock.
bool spoils_capture(CUstream stream);

/// The same for a call that any capture in `context` forbids, unless this thread's mode is relaxed.
bool spoils_any_capture(CUctx_st& context);

template <class T>
T* host_pointer(CUdeviceptr address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// The largest block that the kernel's registers and bounds allow.
int max_threads(const Gpu& gpu, const Kernel& kernel);

/// Resident blocks on one multiprocessor; 0 if none fits.
int occupancy(const Gpu& gpu, const CUfunc_st& function, int threads, std::size_t shared);

/// Plays the kernel's script; false if it has none.
bool run_script(CUctx_st& context, const CUfunc_st& function, void** arguments);

/// Appends to the log of the settings, if the kernel has a script.
void log_launch(const CUfunc_st& function, unsigned long long threads);

}  // namespace autotune::stand_in
