#pragma once

#include "base/fail.hpp"
#include "base/text.hpp"
#include "tuner/spec/json_values.hpp"

namespace autotune::tuner {

/// A value in a T1 document, or a key that is missing from it or null, and its place for messages.
/// Writers of T1 differ in the letter case of keys, so it is ignored.
class T1Entry {
 public:
  T1Entry(const json::value& root, std::string file) : value_(&root), file_(std::move(file)) {}

  explicit operator bool() const { return value_ != nullptr; }
  [[nodiscard]] std::string origin() const { return path_.empty() ? file_ : file_ + ": " + path_; }
  [[noreturn]] void refuse(std::string_view cause) const { fail_input("{}: {}", origin(), cause); }

  /// The member `key`, or else the one that older files name `older_key`.
  T1Entry operator()(std::string_view key, std::string_view older_key = {}) const {
    const std::string dot = path_.empty() ? "" : ".";
    if (value_ != nullptr)
      for (const std::string_view wanted : {key, older_key})
        for (const auto& member : object())
          if (!wanted.empty() && !member.value().is_null() && lower_case(member.key()) == lower_case(wanted))
            return child(&member.value(), dot + std::string(member.key()));
    return child(nullptr, dot + std::string(key));
  }

  /// Each tool adds keys of its own, so only a near miss of one of `keys` is refused.
  void check_spelling(const std::vector<std::string>& keys) const {
    if (value_ == nullptr) return;
    for (const auto& member : object()) {
      const std::string key = lower_case(member.key());
      if (std::any_of(keys.begin(), keys.end(),
                      [&](const std::string& known) { return lower_case(known) == key; }))
        continue;
      if (const std::string hint = suggestion(key, keys); hint.starts_with("; did you mean"))
        refuse(fmt::format("unknown key '{}'{}", std::string_view(member.key()), hint));
    }
  }

  /// A value that is no array counts as an array of itself, and a missing one as an empty array.
  [[nodiscard]] std::vector<T1Entry> items() const {
    if (value_ == nullptr) return {};
    if (!value_->is_array()) return {*this};
    std::vector<T1Entry> entries;
    for (const json::value& item : value_->get_array())
      entries.push_back(child(&item, fmt::format("[{}]", entries.size())));
    return entries;
  }

  [[nodiscard]] bool is_string() const { return value_ != nullptr && value_->is_string(); }

  [[nodiscard]] Value value() const {
    if (value_ == nullptr) refuse("this key is missing");
    const auto converted = from_json(*value_);
    if (!converted) refuse("expected a number, a string, a boolean or a list");
    return *converted;
  }

  [[nodiscard]] std::string string() const {
    const Value found = value();
    if (!found.is_string()) refuse(fmt::format("expected a string, found {}", found.kind_name()));
    return found.string();
  }

  /// In lower case; empty if it is missing.
  [[nodiscard]] std::string word() const { return value_ != nullptr ? lower_case(trimmed(string())) : ""; }

  /// The text of an expression, which may be written as a plain number.
  [[nodiscard]] std::string formula() const { return is_string() ? string() : value().repr(); }

  [[nodiscard]] Expression expression(const Names& names) const {
    return is_string() ? Expression(string(), origin(), names) : Expression(value(), origin());
  }

 private:
  [[nodiscard]] const json::object& object() const {
    if (!value_->is_object()) refuse("expected an object");
    return value_->get_object();
  }

  [[nodiscard]] T1Entry child(const json::value* value, const std::string& step) const {
    T1Entry entry = *this;
    entry.value_ = value;
    entry.path_ += step;
    return entry;
  }

  const json::value* value_;
  std::string file_;
  std::string path_;
};

}  // namespace autotune::tuner
