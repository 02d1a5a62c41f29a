#pragma once

#include <map>
#include <string>
#include <string_view>

namespace autotune::jit {

/// Changes to a file that keep the numbers of its lines.
class Edits {
 public:
  explicit Edits(std::string_view text) : text_(text) {}

  /// `part` is a view into the file. Text that ends with a newline gets lines of its own, and an #error or a
  /// #warning among them is reported at the line of `part`.
  void replace(std::string_view part, std::string with = {}) {
    edits_.emplace(std::pair(part.data(), part.size()), std::move(with));
  }
  void insert_before(std::string_view part, std::string text) { replace(part.substr(0, 0), std::move(text)); }
  void insert_after(std::string_view part, std::string text) {
    replace(part.substr(part.size()), std::move(text));
  }

  /// Whether `part` is a view into this file.
  [[nodiscard]] bool covers(std::string_view part) const {
    return !std::less()(part.data(), text_.data()) && std::less()(part.data(), text_.data() + text_.size());
  }

  [[nodiscard]] std::string apply() const;

 private:
  std::string_view text_;
  std::multimap<std::pair<const char*, std::size_t>, std::string> edits_;
};

/// The whole #define line of each macro, by its name.
using Macros = std::map<std::string_view, std::string_view>;

/// The lines to put before and after text that must not see `macros`. NVRTC has no #pragma pop_macro.
std::string lines_to_hide(const Macros& macros);
std::string lines_to_restore(const Macros& macros);

/// The lines that end a macro for good, so that `lines_to_restore` does not bring it back.
std::string lines_to_retire(std::string_view name);

}  // namespace autotune::jit
