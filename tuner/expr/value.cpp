#include "tuner/expr/value.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"

namespace autotune::tuner {

std::string Value::repr() const {
  if (kind_ == Kind::boolean) return integer_ != 0 ? "True" : "False";
  if (kind_ == Kind::integer) return std::to_string(integer_);
  if (kind_ == Kind::string) return "'" + string() + "'";
  if (kind_ == Kind::real) {
    const std::string digits = fmt::format("{}", real_);
    return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
  }
  std::string items;
  for (const Value& item : list()) items += (items.empty() ? "" : ", ") + item.repr();
  return "[" + items + "]";
}

std::string Value::macro() const {
  if (is_string()) return string();
  return is_integer() ? std::to_string(integer_) : repr();
}

const char* Value::kind_name() const {
  switch (kind_) {
    case Kind::integer: return "an integer";
    case Kind::boolean: return "a boolean";
    case Kind::real: return "a float";
    case Kind::string: return "a string";
    default: return "a list";
  }
}

bool Value::operator==(const Value& other) const {
  if (is_integer() && other.is_integer()) return integer_ == other.integer_;
  if (is_number() && other.is_number()) return real() == other.real();
  if (kind_ != other.kind_) return false;
  return is_string() ? string() == other.string() : list() == other.list();
}

Value value_of_word(std::string_view word) {
  if (const auto integer = to_number<std::int64_t>(word)) return *integer;
  if (const auto real = to_number<double>(word); real && std::isfinite(*real)) return *real;
  if (const std::string lower = lower_case(word); lower == "true" || lower == "false") return lower == "true";
  return std::string(word);
}

}  // namespace autotune::tuner
