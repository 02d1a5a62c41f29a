#include "tests/support/stand_in/settings.hpp"

#include <cstdio>
#include <cstdlib>
#include <map>
#include <sstream>

namespace autotune::stand_in {
namespace {

bool is_small_chip(int cc) { return (cc > 80 && cc < 90) || cc >= 120; }

}  // namespace

int Gpu::shared_per_block() const {
  if (cc < 80) return (cc < 70 ? 48 : cc < 75 ? 96 : 64) * 1024;
  return (cc == 80 || cc == 87 ? 163 : is_small_chip(cc) ? 99 : 227) * 1024;
}

int Gpu::threads_per_sm() const { return cc == 75 ? 1024 : is_small_chip(cc) ? 1536 : 2048; }

int Gpu::blocks_per_sm() const { return cc == 75 ? 16 : !is_small_chip(cc) ? 32 : cc < 89 ? 16 : 24; }

Settings read_settings() {
  const char* text = std::getenv("AUTOTUNE_STAND_IN");
  std::istringstream gpus(std::string(text != nullptr ? text : "") + ";");
  Settings settings;
  for (std::string description; std::getline(gpus, description, ';');) {
    Gpu& gpu = settings.gpus.emplace_back();
    const std::map<std::string, int*> numbers{
        {"cc", &gpu.cc},           {"sms", &gpu.sms},        {"registers", &gpu.registers},
        {"load", &gpu.load},       {"mps", &gpu.mps},        {"mig", &gpu.mig},
        {"starved", &gpu.starved}, {"cuda", &settings.cuda}, {"init", &settings.init},
        {"nvml", &settings.nvml},  {"watts", &gpu.watts},    {"clock_events", &gpu.clock_events}};
    const std::map<std::string, std::string*> texts{
        {"name", &gpu.name}, {"log", &settings.log}, {"spans", &settings.spans}};
    std::istringstream pairs(description);
    for (std::string pair; std::getline(pairs, pair, ',');) {
      const std::string key = pair.substr(0, pair.find('=')), value = pair.substr(pair.find('=') + 1);
      if (texts.contains(key)) {
        *texts.at(key) = value;
      } else if (numbers.contains(key)) {
        *numbers.at(key) = std::stoi(value);
      } else if (!key.empty()) {
        std::fprintf(stderr, "AUTOTUNE_STAND_IN: unknown key '%s'\n", key.c_str());
        std::abort();
      }
    }
  }
  return settings;
}

}  // namespace autotune::stand_in
