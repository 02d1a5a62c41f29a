#pragma once

#include "base/fail.hpp"
#include "base/text.hpp"
#include "tuner/problem/json_values.hpp"

namespace autotune::tuner {

/// The values of a TOML or JSON file.
struct Document {
  /// The line of a value, and those of its members or items in their order. A JSON file has none.
  struct Lines {
    std::size_t own = 0;
    std::vector<Lines> inner;
  };

  std::string file;
  json::value root;
  Lines lines;
  /// Keys may be in any letter case, and null stands for a missing key, since the writers of T1 differ in
  /// both.
  bool lenient = false;
  mutable Effort effort;  ///< What all its expressions have cost so far.
};

/// A value in a Document, which must outlive it, or a key that is missing there. It knows its place, so each
/// function throws an input Error that names the place if the value is not what was asked for.
class Entry {
 public:
  explicit Entry(const Document& document)
      : document_(&document), value_(&document.root), lines_(&document.lines) {}

  explicit operator bool() const { return value_ != nullptr; }
  [[nodiscard]] bool is_array() const { return value_ != nullptr && value_->is_array(); }
  [[nodiscard]] bool is_string() const { return value_ != nullptr && value_->is_string(); }
  [[nodiscard]] bool is_table() const { return value_ != nullptr && value_->is_object(); }
  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] std::string origin() const;
  [[noreturn]] void refuse(std::string_view cause) const { fail_input("{}: {}", origin(), cause); }

  Entry operator[](std::string_view key) const;
  [[nodiscard]] bool has(std::string_view key) const { return static_cast<bool>((*this)[key]); }

  /// In the order in which they are written; none if the table is missing.
  [[nodiscard]] std::vector<Entry> members() const;

  /// A value that is no array counts as an array of itself, and a missing one as an empty array.
  [[nodiscard]] std::vector<Entry> items(std::size_t limit = kMaxListItems) const;

  /// Refuses any other key. In a lenient document, where each tool adds keys, it refuses only a near miss.
  void allow_only(const std::vector<std::string>& keys) const;

  [[nodiscard]] const json::object& table() const;
  [[nodiscard]] Value value() const;
  [[nodiscard]] std::string string() const;
  [[nodiscard]] bool flag(bool if_missing) const;

  /// The index among `words` of the one that it holds, in any letter case.
  template <class Index, std::size_t kCount>
  [[nodiscard]] Index choice(const std::array<std::string_view, kCount>& words, Index if_missing) const {
    return value_ != nullptr ? static_cast<Index>(index_among({words.begin(), words.end()})) : if_missing;
  }
  template <class Index>
  [[nodiscard]] Index choice(const std::vector<std::string>& words, Index if_missing) const {
    return value_ != nullptr ? static_cast<Index>(index_among(words)) : if_missing;
  }

  /// A string is parsed; any other value is a constant.
  [[nodiscard]] Expression expression(const Names& names) const;

  /// The value of an expression that reads no slot. Its cost counts towards the document's limit.
  [[nodiscard]] Value evaluate(const Expression& constant) const {
    return constant.evaluate({}, document_->effort);
  }

 private:
  [[nodiscard]] std::size_t index_among(const std::vector<std::string>& words) const;
  [[nodiscard]] Entry child(const json::value* value, std::size_t index, std::string_view key) const;
  void check_count(std::size_t count, std::size_t limit) const;

  const Document* document_;
  const json::value* value_;
  const Document::Lines* lines_;  ///< Its own, or else those of the nearest value around it that has any.
  std::string key_;
  std::string path_;
};

/// The inverse of Entry::choice.
template <class Enum, std::size_t kCount>
std::string_view word_for(Enum value, const std::array<std::string_view, kCount>& words) {
  return words[static_cast<std::size_t>(value)];
}

}  // namespace autotune::tuner
