#include "jit/source/edits.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace autotune::jit {
namespace {

/// Makes the compiler report an #error or a #warning among `lines` at the line number `line`.
std::string reported_at(std::string lines, std::ptrdiff_t line) {
  for (const std::string_view report : {"\n#error ", "\n#warning "})
    if (const std::size_t at = lines.find(report); at != std::string::npos)
      lines.insert(at, fmt::format("\n#line {}", line));
  return lines;
}

}  // namespace

std::string Edits::apply() const {
  std::string edited;
  const char* copied = text_.data();
  std::ptrdiff_t line = 1;
  for (const auto& [part, with] : edits_) {
    const char* const end = part.first + part.second;
    line += std::count(copied, end, '\n');
    edited.append(copied, part.first);
    if (with.ends_with('\n'))
      edited += fmt::format("{}#line {}\n", reported_at("\n" + with, line), line);
    else
      edited += with + std::string(static_cast<std::size_t>(std::count(part.first, end, '\n')), '\n');
    copied = end;
  }
  return edited.append(copied, text_.data() + text_.size());
}

std::string lines_to_hide(const Macros& macros) {
  std::string text;
  for (const auto& macro : macros) text += fmt::format("#undef {}\n", macro.first);
  return text;
}

std::string lines_to_restore(const Macros& macros) {
  std::string text = lines_to_hide(macros);
  for (const auto& macro : macros)
    text += fmt::format("#ifndef autotune_retired_{}\n{}\n#endif\n", macro.first, macro.second);
  return text;
}

std::string lines_to_retire(std::string_view name) {
  return fmt::format("#undef {0}\n#define autotune_retired_{0}\n", name);
}

}  // namespace autotune::jit
