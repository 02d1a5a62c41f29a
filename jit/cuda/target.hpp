#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "jit/cuda/toolkit.hpp"

// A request asks for the instructions that only some GPUs have. It is empty for none, "specific" or "family"
// for those of whichever GPU is compiled for, or one target such as "sm_90a" or "sm_100f".
namespace autotune::jit {

/// The request that `text` spells, such as "sm_90a" for "90a"; empty if there is no such thing.
std::optional<std::string> parse_target_request(std::string_view text);

/// "a" or "f", or "" where compute capability `cc` has nothing of the kind requested.
std::string_view target_suffix(std::string_view request, int cc);

/// The machine code for `request` on `device`, such as "sm_90a". Device::suffix overrides the request.
std::string machine_target(const Device& device, std::string_view request);

/// As `choose_target` without a request, but machine code gets its suffix. PTX never does, since it could
/// then not run on the newer GPU that it is for.
std::string choose_target(const Toolkit& toolkit, const Device& device, std::string_view request);

}  // namespace autotune::jit
