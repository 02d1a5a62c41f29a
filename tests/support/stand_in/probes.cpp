// The worker's own kernels, compiled for the host as a grid of one thread.
#include "tests/support/stand_in/probes.hpp"

#include <algorithm>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): these are CUDA's names.
#define __device__
#define __global__

namespace {

using Word = unsigned long long;

constexpr struct { unsigned x; } threadIdx{0}, blockIdx{0}, blockDim{1}, gridDim{1};

void atomicAdd(Word* target, Word value) { *target += value; }
void atomicMax(Word* target, Word value) { *target = std::max(*target, value); }
Word __shfl_down_sync(unsigned /*mask*/, Word /*value*/, int /*lanes*/) { return 0; }

}  // namespace
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

#include "tuner/measure/probes.cu"

namespace autotune::stand_in {
namespace {

template <class Job>
void call(void (*kernel)(Job), void** arguments) {
  kernel(*static_cast<Job*>(arguments[0]));
}

}  // namespace

void run_probe(std::string_view name, void** arguments, int load) {
  if (name == "autotune_fill") call(autotune_fill, arguments);
  if (name == "autotune_compare") call(autotune_compare, arguments);
  if (name == "autotune_survey") call(autotune_survey, arguments);
  if (name == "autotune_checksum") call(autotune_checksum, arguments);
  if (name == "autotune_answer") call(autotune_answer, arguments);
  if (name == "autotune_watch") {
    const auto* job = static_cast<const WatchJob*>(arguments[0]);
    report(job->finding, job->nanoseconds * load / 100, 0);
  }
  // autotune_gate has nothing to hold back, since the host's time never reaches the clock.
}

}  // namespace autotune::stand_in
