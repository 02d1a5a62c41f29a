#include "jit/compile/advice.hpp"

#include <fmt/format.h>

namespace autotune::jit {

std::string advice_on(const Translation& translation, std::string_view log) {
  const auto says = [&](std::string_view text) { return log.find(text) != std::string_view::npos; };
  std::string notes;
  for (const std::string& name : translation.host_names)
    if (says(fmt::format("\"{}\" is undefined", name)) || says(fmt::format("has no member \"{}\"", name)))
      notes += fmt::format("\nnote: \"{}\" has no __device__, so it was left out as host code", name);
  if (!notes.empty() && says("overloaded function \"tex"))
    notes += "\nnote: CUDA 12 removed texture references. Pass the kernel a cudaTextureObject_t";
  if (says("expected an identifier"))
    notes +=
        "\nnote: the spec's parameters and constants are macros. If that line declares something of the same "
        "name, rename one of the two; only a constant with a literal value takes the spec's";
  if (says("Unresolved extern function"))
    notes +=
        "\nnote: device code calls a function that has no __device__, or that is defined in another file. "
        "Files are not linked, so #include that one";
  if (says("device-side kernel launch") || says("\"cudaMalloc\" is undefined") ||
      says("\"cudaStreamCreateWithFlags\" is undefined"))
    notes += "\nnote: a kernel that launches kernels or calls the CUDA runtime is not supported";
  if (says("/thrust/") || says("namespace \"thrust\" has no member"))
    notes +=
        "\nnote: of Thrust, NVRTC compiles little more than tuples, pairs and function objects. For device "
        "code, <cuda/std/...> and CUB have most of the rest";
  else if (says("cannot open source file"))
    notes +=
        "\nnote: name its folder in options = [\"-IFOLDER\"]. If only host code needs it, an empty file of "
        "that name will do";
  return notes;
}

}  // namespace autotune::jit
