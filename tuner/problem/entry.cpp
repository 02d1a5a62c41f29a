#include "tuner/problem/entry.hpp"

#include <algorithm>

namespace autotune::tuner {

std::string Entry::origin() const {
  return fmt::format("{}{}{}", document_->file, lines_->own != 0 ? fmt::format(":{}", lines_->own) : "",
                     path_.empty() ? "" : ": " + path_);
}

void Entry::check_count(std::size_t count, std::size_t limit) const {
  if (count > limit) refuse(fmt::format("has {} entries, over the limit of {}", count, limit));
}

const json::object& Entry::table() const {
  if (!is_table()) refuse(lines_->own != 0 ? "expected a table" : "expected an object");
  check_count(value_->get_object().size(), kMaxNames);
  return value_->get_object();
}

Entry Entry::child(const json::value* value, std::size_t index, std::string_view key) const {
  Entry entry = *this;
  entry.value_ = value;
  entry.key_ = key;
  entry.path_ += is_array() ? fmt::format("[{}]", index) : (path_.empty() ? "" : ".") + shortened(key, 64);
  if (value != nullptr && index < lines_->inner.size()) entry.lines_ = &lines_->inner[index];
  return entry;
}

Entry Entry::operator[](std::string_view key) const {
  if (value_ == nullptr) return child(nullptr, 0, key);
  std::size_t index = 0;
  for (const auto& member : table()) {
    if (document_->lenient ? !member.value().is_null() && lower_case(member.key()) == lower_case(key)
                           : member.key() == key)
      return child(&member.value(), index, member.key());
    ++index;
  }
  return child(nullptr, 0, key);
}

std::vector<Entry> Entry::members() const {
  std::vector<Entry> entries;
  if (value_ == nullptr) return entries;
  for (const auto& member : table()) entries.push_back(child(&member.value(), entries.size(), member.key()));
  return entries;
}

std::vector<Entry> Entry::items(std::size_t limit) const {
  if (value_ == nullptr) return {};
  if (!is_array()) return {*this};
  check_count(value_->get_array().size(), limit);
  std::vector<Entry> entries;
  for (const json::value& item : value_->get_array()) entries.push_back(child(&item, entries.size(), key_));
  return entries;
}

void Entry::allow_only(const std::vector<std::string>& keys) const {
  for (const Entry& member : members()) {
    const auto is_it = [&](const std::string& key) {
      return document_->lenient ? lower_case(key) == lower_case(member.key_) : key == member.key_;
    };
    if (std::ranges::any_of(keys, is_it)) continue;
    const std::string hint = suggestion(member.key_, keys);
    if (!document_->lenient) member.refuse("unknown key" + hint);
    if (hint.ends_with('?')) refuse(fmt::format("unknown key '{}'{}", member.key_, hint));
  }
}

Value Entry::value() const {
  if (value_ == nullptr) refuse("this key is missing");
  if (is_array()) {
    Value::List list;
    for (const Entry& item : items()) list.push_back(item.value());
    return list;
  }
  if (is_string() && value_->get_string() == "TODO") refuse("this is still TODO; fill it in");
  if (auto found = from_json(*value_)) return std::move(*found);
  refuse("expected a number, a string, a boolean or a list");
}

std::string Entry::string() const {
  const Value found = value();
  if (!found.is_string()) refuse(fmt::format("expected a string, found {}", found.kind_name()));
  return found.string();
}

bool Entry::flag(bool if_missing) const {
  if (value_ == nullptr) return if_missing;
  const Value found = value();
  if (!found.is_integer()) refuse(fmt::format("expected true or false, found {}", found.kind_name()));
  return found.truth();
}

std::size_t Entry::index_among(const std::vector<std::string>& words) const {
  const std::string word = lower_case(trimmed(string()));
  const auto found = std::ranges::find(words, word, [](const std::string& one) { return lower_case(one); });
  if (found == words.end())
    refuse(fmt::format("unknown {} '{}'{}", key_, shortened(string(), 64), suggestion(word, words)));
  return static_cast<std::size_t>(found - words.begin());
}

Expression Entry::expression(const Names& names) const {
  Expression read = is_string() ? Expression(string(), origin(), names) : Expression(value(), origin());
  read.count_towards(document_->effort);
  return read;
}

}  // namespace autotune::tuner
