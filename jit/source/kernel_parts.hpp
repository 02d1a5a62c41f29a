#pragma once

#include "jit/source/outline.hpp"
#include "jit/source/sources.hpp"

namespace autotune::jit {

/// Divides a source among several of its kernels, so that each can be compiled without the others, and so
/// without the macros that only those use. It goes by names alone, and in doubt a declaration stays.
class KernelParts {
 public:
  struct Part {
    Sources sources;  ///< Its lines keep their numbers.
    std::set<std::string, std::less<>>
        identifiers;  ///< All that compiling it can meet, as `collect_identifiers`.
  };

  /// `kernels` are C++ names, such as "ns::axpy<float, 4>". `outside` is other text that may name things,
  /// such as the options. All three must outlive this.
  KernelParts(const Sources& sources, const std::vector<std::string>& kernels, std::string_view outside);

  [[nodiscard]] Part part_of(std::size_t kernel) const;

  /// A variable in GPU memory that both kernels name and may change; empty if there is none. Their parts
  /// would each have a copy of it.
  [[nodiscard]] std::string_view shared_variable(std::size_t first, std::size_t second) const;

 private:
  struct Removable {
    std::size_t file;
    const Declaration* declared;
  };

  /// The names through which a kernel can reach GPU memory that `declared` defines, and change it.
  [[nodiscard]] Tokens changeable_names(const Declaration& declared) const;
  void read_file(std::size_t file);
  [[nodiscard]] Words reached_from(const Tokens& names) const;

  const Sources& sources_;
  std::vector<Tokens> kernels_;
  std::vector<Outline> outlines_;
  Definitions uses_;     ///< What the declarations and macros of each name mention.
  Definitions callers_;  ///< The functions that mention each name.
  std::vector<Removable> removable_;
  Tokens always_;      ///< What is mentioned outside all that is removable.
  Tokens changeable_;  ///< The `changeable_names` of all declarations.
  Definitions macros_;
  bool has_library_ = false;  ///< It includes a header that is not in the snapshot.
};

}  // namespace autotune::jit
