#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cache/records.hpp"
#include "jit/cuda/limits.hpp"

namespace autotune::jit {

/// One parameter of a compiled kernel.
struct KernelParameter {
  std::int64_t bytes = 0;
  std::string type;  ///< Such as "float const*". Empty under -std=c++11, which cannot report it.

  [[nodiscard]] bool is_pointer() const {
    return type.find('*') != std::string::npos && !type.ends_with('>');
  }
  [[nodiscard]] bool points_to_const() const { return type.ends_with(" const*"); }

  /// The type without its last "*" and the "const" before that.
  [[nodiscard]] std::string_view element() const {
    return std::string_view(type).substr(0, type.size() - (points_to_const()     ? 7
                                                           : type.ends_with('*') ? 1
                                                                                 : 0));
  }

  /// The same, with PyTorch's 16-bit floats under the names that a spec has for them.
  [[nodiscard]] std::string_view element_for_spec() const {
    const std::string_view name = element();
    return name == "c10::Half" ? "half" : name == "c10::BFloat16" ? "bfloat16" : name;
  }
};

/// What decided the outcome of a compile, beside what its key says. See freshness.hpp.
struct Provenance {
  int translation = 1;  ///< The version of the translation.
  std::string setting;  ///< A digest of the headers and the nvcc that were at hand.
  std::string nvcc;     ///< The path of nvcc, if it was run.
  std::string nvcc_version;
  std::vector<std::string> files;  ///< What nvcc read beside the snapshot. Empty if it did not find all.
  std::string files_digest;
};

/// The outcome of one compile.
struct Binary {
  enum class Outcome {
    ok,
    error,       ///< The source does not compile.
    over_limit,  ///< The assembler refused it for a resource; `log` is the reason.
    timeout,
    died,         ///< The compiler crashed.
    interrupted,  ///< It was killed, or ran out of memory.
  };

  Outcome outcome = Outcome::ok;
  std::string image;                 ///< A cubin, or PTX.
  std::string entry;                 ///< The kernel's lowered name.
  std::vector<std::string> symbols;  ///< Lowered names, in the order of Recipe::symbols.
  /// A digest that two binaries share only if they run the same code on the same data. Empty for a failure.
  std::string code;
  std::vector<KernelParameter> parameters;
  Resources resources;
  std::string log;
  double compile_ms = 0;
  bool verbatim = false;  ///< It was compiled in the verbatim dialect, because the adapted one failed.
  Provenance provenance;
  /// A batch would give the same: its source may stand in one, it uses no function or variable outside the
  /// kernel, and the compiler had nothing to say.
  bool batchable = false;

  [[nodiscard]] bool ok() const { return outcome == Outcome::ok; }

  /// Whether another try would end the same way, so that the outcome may be cached.
  [[nodiscard]] bool repeatable() const {
    return outcome < Outcome::timeout && (provenance.nvcc.empty() || !provenance.files.empty());
  }

  /// "NVRTC", or such as "nvcc 13.0.88".
  [[nodiscard]] std::string compiler() const {
    return provenance.nvcc.empty() ? "NVRTC" : "nvcc " + provenance.nvcc_version;
  }
};

/// Whether a target such as "sm_90" or "compute_90" asks for PTX and not machine code.
inline bool is_ptx(std::string_view target) { return target.starts_with("compute_"); }

/// Whether a compiler's log says that the host's memory ran out, which NVRTC reports as a mistake in the
/// source.
bool tells_of_no_memory(std::string_view log);

/// The value for Binary::code where all of the image may matter to the kernel.
std::string image_digest(const Binary& binary);

cache::BinaryRecord to_record(const Binary& binary);

/// Empty if the record is missing or makes no sense.
std::optional<Binary> from_record(std::optional<cache::BinaryRecord> record);

}  // namespace autotune::jit
