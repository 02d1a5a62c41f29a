#include "tuner/tune/checkup.hpp"

#include <unistd.h>

#include "cache/store.hpp"
#include "jit/cuda/driver.hpp"
#include "tuner/measure/builder.hpp"
#include "tuner/measure/gpu.hpp"
#include "tuner/measure/probes.cuh"

namespace autotune::tuner {
namespace {

using State = CheckupItem::State;

/// Runs a kernel that writes a known value, and has the worker compare its output with that value.
std::string run_test_kernel(Gpu& gpu, Builder& builder) {
  const SharedBinary probes = builder.build_now(probes_recipes(1)[0]);
  if (!probes->ok()) fail_environment("it does not compile: {}", probes->log);
  const Scalar type{Scalar::signed_integer, 4, 0};
  Workload workload;
  workload.regions = {{kAnswerCount * 4}};
  workload.views = {{.name = "out",
                     .count = kAnswerCount,
                     .type = type,
                     .written = true,
                     .poisoned = true,
                     .expected = {Contents::Kind::constant, type, kAnswer}}};
  workload.parameters = {{"", 0}};
  gpu.set_workload({{probes->image}, workload});
  const Plan plan{{{probes->image,
                    "autotune_answer",
                    {},
                    {.grid = {kAnswerCount / 64, 1, 1}, .block = {64, 1, 1}},
                    {0}}}};
  Measurement measurement = gpu.set_reference({plan}, kWorkerPatience);
  if (measurement.status == Status::ok) measurement = gpu.run({plan}, kWorkerPatience);
  if (measurement.status != Status::ok)
    fail_environment("{}: {}", name_of(measurement.status), measurement.reason);
  return fmt::format("compiled for {}, ran on {}, and gave the right result", builder.pool().target(),
                     gpu.device().name);
}

CheckupItem check_cache(const Environment& environment) {
  const fs::path& file = environment.cache;
  std::string trouble;
  cache::Store store({.cache = file}, [&](const std::string& warning) { trouble = warning; });
  store.keep_format();
  const cache::RowCounts summary = store.count_rows();
  fs::path existing = file.empty() ? file : fs::absolute(file);
  while (existing.has_relative_path() && !path_exists(existing)) existing = existing.parent_path();
  if (trouble.empty() && access(existing.c_str(), W_OK) != 0)
    trouble = fmt::format(
        "'{}' cannot be written, so results will not be kept; name a file in AUTOTUNE_CACHE", file.string());
  cache::Store({.shared_caches = environment.shared_caches}, [&](const std::string& warning) {
    trouble += (trouble.empty() ? "" : "; ") + warning;
  }).count_rows();
  if (!trouble.empty()) return {"cache", State::warning, trouble};
  return {"cache", State::ok,
          fmt::format("{}: {} binaries, {} winners, {} trials", file.string(), summary.binaries,
                      summary.winners, summary.trials)};
}

/// NVIDIA's wheels that have the headers which `toolkit` lacks.
std::string missing_wheels(const jit::Toolkit& toolkit) {
  const bool is_12 = toolkit.version / 1000 == 12;
  std::vector<std::string> wheels;
  for (const auto& [header, wheel] :
       {std::pair("cuda/std/limits", "cccl"), {"crt/mma.h", is_12 ? "nvcc" : "crt"}})
    if (std::ranges::none_of(toolkit.include_folders,
                             [name = header](const fs::path& folder) { return path_exists(folder / name); }))
      wheels.push_back(fmt::format("nvidia-cuda-{}{}", wheel, is_12 ? "-cu12" : ""));
  return fmt::format("{}", fmt::join(wheels, " "));
}

class Checkup {
 public:
  Checkup(const Environment& environment, const std::stop_token& stop)
      : environment_(environment), stop_(stop) {}

  std::vector<CheckupItem> run() && {
    const bool has_worker = attempt("worker", [&] { return find_worker(environment_).string(); });
    std::vector<jit::Device> devices;
    attempt("driver", [&] {
      const jit::Driver driver(environment_);
      for (int i = 0; i < jit::count_devices(driver); ++i) devices.push_back(jit::query_device(driver, i));
      return fmt::format("{}, for CUDA {} ({})", driver.version, jit::cuda_version_text(driver.cuda_version),
                         driver.path.string());
    });
    for (std::size_t i = 0; i < devices.size(); ++i)
      items_.push_back(
          {"gpu", State::ok,
           fmt::format("{}: {}, {} MiB", i, devices[i].describe(), devices[i].memory_bytes >> 20)});
    if (devices.empty()) devices.push_back(jit::absent_device("sm_80"));
    if (has_worker)
      for (const jit::Device& device : devices) check_device(device);
    items_.push_back(check_cache(environment_));
    return std::move(items_);
  }

 private:
  bool attempt(const std::string& subject, const std::function<std::string()>& check) {
    try {
      add({subject, State::ok, check()});
      return true;
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::cancelled) throw;
      add({subject, State::failed, error.what()});
      return false;
    }
  }

  /// Identical GPUs would repeat what is said about NVRTC.
  void add(CheckupItem item) {
    for (const CheckupItem& earlier : items_)
      if (earlier.subject == item.subject && earlier.detail == item.detail && item.subject != "test kernel")
        return;
    items_.push_back(std::move(item));
  }

  void check_device(const jit::Device& device) {
    cache::Store nowhere({.log = environment_.log}, [](const std::string&) {});
    std::optional<Builder> builder;
    if (!attempt("nvrtc", [&] {
          const jit::Toolkit& toolkit =
              builder.emplace(nowhere, environment_, device, CompileOptions{1}, stop_).pool().toolkit();
          return fmt::format("{}, for sm_{} to sm_{}", toolkit.describe(), toolkit.architectures.front(),
                             toolkit.architectures.back());
        }))
      return;
    const jit::Toolkit& toolkit = builder->pool().toolkit();
    if (builder->pool().target().starts_with("compute_"))
      add({"nvrtc", State::warning,
           fmt::format(
               "the GPU is too new for this NVRTC to make machine code for it: {} runs through PTX ({}), "
               "which is slower to load and misses its newest instructions. Install a newer NVRTC",
               device.describe(), builder->pool().target())});
    if (toolkit.include_folders.empty())
      add({"headers", State::warning,
           fmt::format(
               "none were found for CUDA {}, so kernels cannot include <cuda_fp16.h> or CUB. Install that "
               "toolkit, or NVIDIA's cuda-runtime and cuda-cccl wheels beside NVRTC's, or set CUDA_HOME",
               toolkit.version / 1000)});
    else if (const std::string wheels = missing_wheels(toolkit); !wheels.empty())
      add({"headers", State::warning,
           fmt::format("those of CUDA {} are incomplete, so kernels cannot use CUB, <mma.h> or the standard "
                       "library. Run: pip install {}",
                       toolkit.headers_version, wheels)});
    else
      add({"headers", State::ok,
           fmt::format("CUDA {} ({})", toolkit.headers_version, toolkit.include_folders[0])});
    add({"nvcc", State::ok,
         toolkit.nvcc.empty() ? "none, so only NVRTC compiles"
                              : toolkit.nvcc + ", for what NVRTC cannot compile"});
    if (device.uuid.empty()) return;
    attempt("test kernel", [&] {
      Gpu gpu({environment_, 0, device.uuid}, stop_);
      return run_test_kernel(gpu, *builder);
    });
  }

  const Environment& environment_;
  const std::stop_token& stop_;
  std::vector<CheckupItem> items_;
};

}  // namespace

std::vector<CheckupItem> check_up(const Environment& environment, const std::stop_token& stop) {
  return Checkup(environment, stop).run();
}

}  // namespace autotune::tuner
