#pragma once

#include "cli/commands/command.hpp"
#include "tuner/tune/compile_ahead.hpp"

namespace autotune::cli {

/// The folder of `compile --keep`. The names of a variant's files start with the kernel, the configuration,
/// the target and a digest, and end as follows:
///
///     .cu             the main file that the compiler got
///     .include-N.h    each file that it can include from memory; the user's source is number 0
///     .options        the compiler's options, one a line
///     .log            what the compiler said, if anything
///     .cubin or .ptx  the binary, if the variant compiled
class KeptFiles {
 public:
  /// Creates the folder if it is missing, and throws an input Error if it cannot be written. `call` and
  /// `program` must outlive this.
  KeptFiles(const Invocation& call, const tuner::Program& program);

  /// Without a `binary` it writes the compiler's input, so that this is there even if the compile never ends.
  void keep(const tuner::VariantCompile& compile, const jit::Binary* binary) const;

 private:
  /// Throws an input Error rather than replace a cache or a file that the command reads.
  void write(const std::string& name, std::string_view contents) const;

  const Invocation& call_;
  const tuner::Program& program_;
  fs::path folder_;
};

}  // namespace autotune::cli
