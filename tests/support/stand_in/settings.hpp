#pragma once

#include <string>
#include <vector>

namespace autotune::stand_in {

struct Gpu {
  std::string name = "Stand-in";
  int cc = 90;
  int sms = 4;
  int registers = 65536;  ///< Of one block.
  int load = 0;           ///< The percentage of its time that other processes take.
  int clock_events = 0;   ///< NVML's bits for why the clocks are down.
  int mps = 0;            ///< 1 if it is shared through MPS.
  int mig = 0;            ///< 1 if it is a MIG instance, which NVML knows under another name.
  int watts = 0;          ///< If set, it counts its energy. See nvml.cpp.
  int starved = 0;        ///< A launch with so many threads in a block finds no memory.

  [[nodiscard]] int shared_per_block() const;
  [[nodiscard]] int shared_reserved() const { return cc >= 80 ? 1024 : 0; }
  [[nodiscard]] int shared_per_sm() const { return shared_per_block() + shared_reserved(); }
  [[nodiscard]] int threads_per_sm() const;
  [[nodiscard]] int blocks_per_sm() const;
};

struct Settings {
  std::vector<Gpu> gpus;
  int cuda = 13000;  ///< The driver's CUDA version.
  int init = 0;      ///< What cuInit returns.
  int nvml = 0;      ///< What nvmlInit returns.
  std::string log;  ///< A file that gets "PID THREADS FAULT MICROSECONDS" for each scripted launch asked for.
  std::string spans;  ///< If set, scripted launches really last their time, and this file gets "START END".
};

/// Reads AUTOTUNE_STAND_IN, such as "cuda=12080,name=A,cc=86;name=B,sms=8". The keys are the members above,
/// and ';' starts another GPU. Aborts on an unknown key.
Settings read_settings();

}  // namespace autotune::stand_in
