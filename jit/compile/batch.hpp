// Several variants in one program, which then pays only once for the toolkit's headers.
#pragma once

#include "jit/compile/binary.hpp"
#include "jit/source/translation.hpp"

namespace autotune::jit {

struct TranslatedRecipe {
  Recipe recipe;
  Translation translation;
};

inline constexpr std::size_t kLargestBatch = 32;

/// What became of the members of a batch, in their order.
struct BatchResult {
  struct Member {
    enum class Fate {
      built,  ///< `binary` says what a compile of its own would say.
      alone,  ///< Only a compile of its own can tell.
      again,  ///< Another member spoilt the program.
    };

    Fate fate = Fate::alone;
    Binary binary;          ///< Its image is left out, since many share one.
    std::size_t image = 0;  ///< Which of the `images` it is, if it compiled.
  };

  std::vector<Member> members;
  std::vector<std::string> images;
};

/// The namespace of a member. Its files have it in their names too, so any message about it mentions it.
std::string member_name(std::size_t index);

/// Whether a lowered name belongs to a member of some batch.
bool is_member_name(std::string_view lowered);

/// One program with each member in its namespace, where `autotune_kernel()` points to its kernel and
/// `autotune_kernel_type` is that kernel's type. It does not compile if the namespaces could change what a
/// name or a macro means. The members must have footprints, and agree in `opening` and `library`.
Translation batch_program(const std::vector<TranslatedRecipe>& members);

}  // namespace autotune::jit
