#include "base/environment.hpp"

#include <cstdlib>

#include "base/once.hpp"
#include "base/text.hpp"

namespace autotune {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

namespace {

fs::path default_cache() {
  if (fs::path named = variable("AUTOTUNE_CACHE"); !named.empty()) return named;
  if (const fs::path xdg = variable("XDG_CACHE_HOME"); xdg.is_absolute()) return xdg / "autotune/cache.db";
  if (const fs::path home = variable("HOME"); !home.empty()) return home / ".cache/autotune/cache.db";
  return {};
}

}  // namespace

Environment Environment::read() {
  Environment environment;
  environment.cache = default_cache();
  for (const std::string& file : split(variable("AUTOTUNE_SHARED_CACHES"), ":"))
    environment.shared_caches.emplace_back(file);
  if (const std::string limit = variable("AUTOTUNE_CACHE_LIMIT"); !limit.empty())
    environment.cache_limit = parse_size(limit, "AUTOTUNE_CACHE_LIMIT");
  environment.warn_once = std::make_shared<WarnOnce>();
  environment.driver = variable("AUTOTUNE_DRIVER");
  environment.nvrtc = variable("AUTOTUNE_NVRTC");
  environment.nvcc = variable("AUTOTUNE_NVCC");
  environment.worker = variable("AUTOTUNE_WORKER");
  environment.sanitizer = variable("AUTOTUNE_SANITIZER");
  environment.mode = variable("AUTOTUNE_MODE");
  environment.objective = variable("AUTOTUNE_OBJECTIVE");
  environment.log_setting = variable("AUTOTUNE_LOG");
  const std::string under_mps = variable("AUTOTUNE_TUNE_UNDER_MPS");
  if (!under_mps.empty() && under_mps != "0" && under_mps != "1")
    fail_input("AUTOTUNE_TUNE_UNDER_MPS is '{}', and must be 0 or 1", under_mps);
  environment.tune_under_mps = under_mps == "1";
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"})
    if (const std::string root = variable(name); !root.empty()) environment.toolkits.emplace_back(root);
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) environment.visible_devices = visible;
  return environment;
}

}  // namespace autotune
