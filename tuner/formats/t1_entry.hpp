#pragma once

#include "base/fail.hpp"
#include "base/text.hpp"
#include "tuner/problem/json_values.hpp"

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
  [[nodiscard]] std::vector<T1Entry> items(std::size_t limit = kMaxNames) const {
    if (value_ == nullptr) return {};
    if (!value_->is_array()) return {*this};
    check_count(value_->get_array().size(), limit);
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

  /// As `word`, which must be one of `known` in any case.
  [[nodiscard]] std::string choice(const std::vector<std::string>& known) const {
    std::string found = word();
    if (!found.empty() && std::none_of(known.begin(), known.end(),
                                       [&](const std::string& one) { return lower_case(one) == found; }))
      refuse(fmt::format("'{}' is not supported{}", shortened(string(), 64), suggestion(found, known)));
    return found;
  }

  /// The text of an expression, which may be written as a plain number.
  [[nodiscard]] std::string formula() const { return is_string() ? string() : value().repr(); }

  [[nodiscard]] Expression expression(const Names& names) const {
    Expression read = is_string() ? Expression(string(), origin(), names) : Expression(value(), origin());
    read.count_towards(*effort_);
    return read;
  }

  /// The value of an expression without names, as part of the file's one effort.
  [[nodiscard]] Value constant() const { return expression({}).evaluate({}, *effort_); }

 private:
  void check_count(std::size_t count, std::size_t limit) const {
    if (count > limit) refuse(fmt::format("has {} entries, over the limit of {}", count, limit));
  }

  [[nodiscard]] const json::object& object() const {
    if (!value_->is_object()) refuse("expected an object");
    check_count(value_->get_object().size(), kMaxNames);
    return value_->get_object();
  }

  [[nodiscard]] T1Entry child(const json::value* value, const std::string& step) const {
    T1Entry entry = *this;
    entry.value_ = value;
    entry.path_ += step;
    return entry;
  }

  const json::value* value_;
  std::shared_ptr<Effort> effort_ = std::make_shared<Effort>();
  std::string file_;
  std::string path_;
};

}  // namespace autotune::tuner
