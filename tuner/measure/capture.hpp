#pragma once

#include "base/environment.hpp"
#include "tuner/measure/workload.hpp"
#include "tuner/problem/program.hpp"

// A launch in a file: a line that names the format, a line of JSON for the kernel, a line of JSON for the
// layout of the arguments, and then the bytes of the arguments passed by value and of each region.
namespace autotune::tuner {

struct Capture {
  Program program;
  Sizes sizes;
  Workload workload;  ///< Its contents are read from the file when they are needed.
};

/// `path` with its links followed. Throws an input Error unless it is new, empty or an earlier capture, and
/// can be written.
fs::path capture_destination(const fs::path& path, const Environment& environment);

/// `workload` must come from a snapshot. The file appears whole or not at all.
void write_capture(const fs::path& path, const Program& program, const Sizes& sizes,
                   const Workload& workload);

/// Empty if `path` is not a capture. Throws an input Error for one that is damaged.
std::optional<Capture> read_capture(const fs::path& path);

}  // namespace autotune::tuner
