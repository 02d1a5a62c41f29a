#pragma once

// toml++ asserts things that bad input such as "[?]" breaks, just before it reports that input. With NDEBUG
// it would let the compiler assume them.
#pragma push_macro("NDEBUG")
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>
#pragma pop_macro("NDEBUG")

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "tuner/formats/toml_shape.hpp"
#include "tuner/problem/spec.hpp"

namespace autotune::tuner {

/// Throws an input Error with the line and column of a mistake.
inline toml::table parse_toml(const std::string& text, const std::string& file) {
  check_toml_shape(text, file);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    fail_input("{}:{}:{}: {}", file, error.source().begin.line, error.source().begin.column,
               error.description());
  }
}

/// A value in a TOML document, or a key that is missing from it, and its place for messages.
class TomlEntry {
 public:
  TomlEntry(const toml::table& root, const std::string& file) : node_(&root), file_(&file) {}

  explicit operator bool() const { return node_ != nullptr; }
  [[nodiscard]] bool is_array() const { return node_ != nullptr && node_->is_array(); }
  [[nodiscard]] bool is_string() const { return node_ != nullptr && node_->is_string(); }
  [[nodiscard]] bool is_table() const { return node_ != nullptr && node_->is_table(); }
  [[nodiscard]] const std::string& key() const { return key_; }

  [[nodiscard]] std::string origin() const {
    return fmt::format("{}{}{}", *file_, line_ != 0 ? fmt::format(":{}", line_) : "",
                       path_.empty() ? "" : ": " + path_);
  }

  [[noreturn]] void refuse(std::string_view cause) const { fail_input("{}: {}", origin(), cause); }

  TomlEntry operator[](std::string_view key) const {
    return child(node_ != nullptr ? table().get(key) : nullptr, key, false);
  }

  /// In the order in which they are written; none if the table is missing.
  [[nodiscard]] std::vector<TomlEntry> members() const {
    std::vector<TomlEntry> entries;
    if (node_ == nullptr) return entries;
    check_count(table().size(), kMaxNames);
    for (const auto& member : table()) entries.push_back(child(&member.second, member.first.str(), false));
    std::sort(entries.begin(), entries.end(), [](const TomlEntry& a, const TomlEntry& b) {
      return a.node_->source().begin < b.node_->source().begin;
    });
    return entries;
  }

  /// A value that is no array counts as an array of itself, and a missing one as an empty array.
  [[nodiscard]] std::vector<TomlEntry> items(std::size_t limit = kMaxListItems) const {
    if (node_ == nullptr) return {};
    if (!is_array()) return {*this};
    check_count(node_->as_array()->size(), limit);
    std::vector<TomlEntry> entries;
    for (const toml::node& item : *node_->as_array())
      entries.push_back(child(&item, std::to_string(entries.size()), true));
    return entries;
  }

  void allow_only(const std::vector<std::string>& keys) const {
    for (const TomlEntry& member : members())
      if (std::find(keys.begin(), keys.end(), member.key_) == keys.end())
        member.refuse(fmt::format("unknown key{}", suggestion(member.key_, keys)));
  }

  [[nodiscard]] Value value() const {
    if (node_ == nullptr) refuse("this key is missing");
    if (const auto* integer = node_->as_integer()) return std::int64_t{integer->get()};
    if (const auto* real = node_->as_floating_point()) return real->get();
    if (const auto* truth = node_->as_boolean()) return truth->get();
    if (is_string() && node_->as_string()->get() == "TODO") refuse("this is still TODO; fill it in");
    if (const auto* text = node_->as_string()) return text->get();
    if (!is_array()) refuse("expected a number, a string, a boolean or a list");
    Value::List list;
    for (const TomlEntry& item : items()) list.push_back(item.value());
    return list;
  }

  [[nodiscard]] std::string string() const {
    const Value found = value();
    if (!found.is_string()) refuse(fmt::format("expected a string, found {}", found.kind_name()));
    return found.string();
  }

  [[nodiscard]] bool flag(bool if_missing) const {
    if (node_ == nullptr) return if_missing;
    const Value found = value();
    if (!found.is_integer()) refuse(fmt::format("expected true or false, found {}", found.kind_name()));
    return found.truth();
  }

  /// The index among `words` of the one that it holds, in any case.
  [[nodiscard]] std::size_t choice(const std::vector<std::string>& words, std::size_t if_missing) const {
    if (node_ == nullptr) return if_missing;
    const auto found = std::find(words.begin(), words.end(), lower_case(string()));
    if (found == words.end())
      refuse(fmt::format("unknown {} '{}'{}", key_, shortened(string(), 64), suggestion(string(), words)));
    return static_cast<std::size_t>(found - words.begin());
  }

  /// A string is parsed; any other value is a constant.
  [[nodiscard]] Expression expression(const Names& names) const {
    Expression read = is_string() ? Expression(string(), origin(), names) : Expression(value(), origin());
    read.count_towards(*effort_);
    return read;
  }

  /// The value of an expression that reads no slot, as part of the file's one effort.
  [[nodiscard]] Value evaluate(const Expression& constant) const { return constant.evaluate({}, *effort_); }

 private:
  void check_count(std::size_t count, std::size_t limit) const {
    if (count > limit) refuse(fmt::format("has {} entries, over the limit of {}", count, limit));
  }

  [[nodiscard]] const toml::table& table() const {
    if (!node_->is_table()) refuse("expected a table");
    return *node_->as_table();
  }

  [[nodiscard]] TomlEntry child(const toml::node* node, std::string_view key, bool indexed) const {
    TomlEntry entry = *this;
    entry.node_ = node;
    entry.key_ = key;
    entry.path_ += indexed ? fmt::format("[{}]", key) : (path_.empty() ? "" : ".") + shortened(key, 64);
    if (node != nullptr) entry.line_ = node->source().begin.line;
    return entry;
  }

  const toml::node* node_;
  const std::string* file_;
  std::shared_ptr<Effort> effort_ = std::make_shared<Effort>();
  std::string key_;
  std::string path_;
  std::size_t line_ = 0;
};

}  // namespace autotune::tuner
