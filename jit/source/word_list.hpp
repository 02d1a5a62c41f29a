#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace autotune::jit {

/// Whether `word` is in `list`, which has a space around each entry. An entry "is_*" or "*_t" is a pattern.
inline bool listed(std::string_view list, std::string_view word) {
  const auto has = [&](const std::string& entry) {
    return list.find(" " + entry + " ") != std::string_view::npos;
  };
  const std::size_t first = word.find('_'), last = word.rfind('_');
  return has(std::string(word)) ||
         (first != std::string_view::npos &&
          (has(fmt::format("{}*", word.substr(0, first + 1))) || has(fmt::format("*{}", word.substr(last)))));
}

}  // namespace autotune::jit
