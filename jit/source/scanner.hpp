#pragma once

#include <algorithm>
#include <string_view>

#include "base/text.hpp"

namespace autotune::jit {

/// Splits C++ into words, literals and single marks, and drops comments. It expands nothing.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  /// Empty at the end. With `header_name`, <...> is one token.
  std::string_view next(bool header_name = false) {
    skip_blanks();
    if (at_ >= text_.size()) return {};
    const std::size_t start = at_;
    const char first = text_[at_++];
    if (first == 'R' && ahead("\"")) {
      const std::string_view tag = text_.substr(at_ + 1, 17);
      skip_past(")" + std::string(tag.substr(0, tag.find('('))) + "\"", at_);
    } else if (is_identifier_char(first)) {
      const bool number = first <= '9';
      while (at_ < text_.size() && (is_identifier_char(text_[at_]) || (number && text_[at_] == '\''))) ++at_;
    } else if (first == '"' || first == '\'' || (first == '<' && header_name)) {
      const char closing = first == '<' ? '>' : first;
      while (at_ < text_.size() && text_[at_] != closing && text_[at_] != '\n')
        at_ = std::min(at_ + (ahead("\\") ? 2 : 1), text_.size());
      if (at_ < text_.size() && text_[at_] == closing) ++at_;
    } else if (first == '#' && ahead("#")) {
      ++at_;
    }
    return text_.substr(start, at_ - start);
  }

  /// Whether a line ended before the latest token, as the preprocessor counts lines.
  [[nodiscard]] bool line_ended() const { return line_ended_; }

 private:
  [[nodiscard]] bool ahead(std::string_view mark) const { return text_.substr(at_).starts_with(mark); }

  void skip_past(std::string_view mark, std::size_t from) {
    const std::size_t found = text_.find(mark, from);
    at_ = found == std::string_view::npos ? text_.size() : found + mark.size();
  }

  void skip_blanks() {
    line_ended_ = false;
    for (bool in_comment = false; at_ < text_.size();) {
      in_comment = (in_comment || ahead("//")) && !ahead("\n");
      if (ahead("\\\n"))
        at_ += 2;
      else if (in_comment || static_cast<unsigned char>(text_[at_]) <= ' ')
        line_ended_ |= text_[at_++] == '\n';
      else if (ahead("/*"))
        skip_past("*/", at_ + 2);
      else
        break;
    }
  }

  std::string_view text_;
  std::size_t at_ = 0;
  bool line_ended_ = false;
};

inline bool is_header_name(std::string_view token) {
  return token.size() > 2 && (token.front() == '"' || token.front() == '<');
}

}  // namespace autotune::jit
