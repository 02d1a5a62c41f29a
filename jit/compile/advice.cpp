#include "jit/compile/advice.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace autotune::jit {

std::string advice_on(const Translation& translation, std::string_view log) {
  const auto says = [&](std::string_view text) { return log.find(text) != std::string_view::npos; };
  std::string notes;
  for (const std::string& name : translation.host_names)
    if (says(fmt::format("\"{}\" is undefined", name)) || says(fmt::format("has no member \"{}\"", name)))
      notes += fmt::format("\nnote: \"{}\" has no __device__, so it was left out as host code", name);
  if (!notes.empty() && says("overloaded function \"tex"))
    notes += "\nnote: CUDA 12 removed texture references. Pass the kernel a cudaTextureObject_t";
  if (says("a namespace name is not allowed"))
    notes += "\nnote: that name may be a variable of the host's, which NVRTC cannot have";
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
  if (says("not supported on .target") || says("requires .target"))
    notes +=
        "\nnote: for instructions such as wgmma, which only one architecture has, write target = "
        "\"specific\" in the spec";
  return notes;
}

bool may_suit_nvcc(const Recipe& recipe, std::string_view log) {
  const auto says = [&](std::string_view text) { return log.find(text) != std::string_view::npos; };
  if (says("is ambiguous: ") || (says("ptxas") && !says("Unresolved extern"))) return false;
  // An assertion or an #error is how a source refuses a configuration, which would cost each of them a run of
  // nvcc. But a source may also refuse NVRTC so, and the translation has #error lines of its own.
  const bool is_refusal =
      says("static assertion") || (says("#error directive") && !says("device code") && !says("nvcc seems"));
  return !is_refusal || recipe.prelude.empty() ||
         std::ranges::any_of(recipe.sources->files, [](const SourceFile& file) {
           return file.text.find("__CUDACC_RTC__") != std::string::npos;
         });
}

std::string first_error(std::string_view log) {
  for (std::string& line : split(log, "\n"))
    // An indented line quotes the source, where a warning may have found one of these words.
    if (!line.starts_with(' ') &&
        (line.find("error") != std::string::npos || line.find("fatal") != std::string::npos))
      return std::move(line);
  return {};
}

std::string both_logs(const std::string& of_nvrtc, const std::string& of_nvcc) {
  if (first_error(of_nvrtc) == first_error(of_nvcc)) return of_nvrtc;
  return fmt::format("{}\nnvcc refuses it too:\n{}", shortened(of_nvrtc, 2000), of_nvcc);
}

}  // namespace autotune::jit
