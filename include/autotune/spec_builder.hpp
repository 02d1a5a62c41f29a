#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

namespace autotune {

/// The value of a key of a spec: a number, a boolean, a string, a list or a table.
class Setting {
 public:
  struct List {
    std::vector<Setting> items;
  };
  struct Table {
    std::vector<std::string> keys;
    std::vector<Setting> values;
  };

  template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  Setting(T number) : value(std::conditional_t<std::is_same_v<T, bool>, bool, std::int64_t>(number)) {}
  Setting(double number) : value(number) {}
  Setting(const char* text) : value(std::string(text)) {}
  Setting(std::string text) : value(std::move(text)) {}
  Setting(std::initializer_list<Setting> items) : value(List{items}) {}
  Setting(List list) : value(std::move(list)) {}
  Setting(Table table) : value(std::move(table)) {}

  /// As in `Setting::table({{"rows", 3}, {"columns", 1001}})`.
  static Setting table(std::initializer_list<std::pair<std::string, Setting>> members);

  std::variant<std::int64_t, double, bool, std::string, List, Table> value;
};

inline Setting Setting::table(std::initializer_list<std::pair<std::string, Setting>> members) {
  Table table;
  for (const auto& [key, value] : members) {
    table.keys.push_back(key);
    table.values.push_back(value);
  }
  return table;
}

/// A spec in code, for Session::kernel. It may leave out what the kernel's declaration and its launches can
/// tell.
class SpecBuilder {
 public:
  /// `kernel` may be empty if the source has just one, or the spec has steps.
  static SpecBuilder from_source(std::string source, const std::string& kernel = {}) {
    SpecBuilder builder(kernel);
    builder.source_ = std::move(source);
    return builder;
  }
  static SpecBuilder from_file(const std::string& path, const std::string& kernel = {}) {
    return SpecBuilder(kernel).set("source", path);
  }

  /// Any key of a spec. Dots part the names of tables, as in "verify.rtol".
  SpecBuilder& set(std::string key, Setting value) {
    settings_.emplace_back(std::move(key), std::move(value));
    return *this;
  }

  SpecBuilder& param(const std::string& name, Setting values) {
    return set("params." + name, std::move(values));
  }
  SpecBuilder& block(Setting threads) { return set("launch.block", std::move(threads)); }
  SpecBuilder& grid(Setting blocks) { return set("launch.grid", std::move(blocks)); }

  /// One key of the argument `name`, such as its "size".
  SpecBuilder& arg(const std::string& name, const std::string& key, Setting value) {
    return set("args." + name + "." + key, std::move(value));
  }

 private:
  friend class Session;
  explicit SpecBuilder(const std::string& kernel) {
    if (!kernel.empty()) set("kernel", kernel);
  }

  std::optional<std::string> source_;
  std::vector<std::pair<std::string, Setting>> settings_;
};

}  // namespace autotune
