#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace autotune::tuner {

/// A value of the expression language, with Python's meaning. Copies are cheap, and a number never allocates.
class Value {
 public:
  enum class Kind : std::uint8_t { integer, boolean, real, string, list };
  using List = std::vector<Value>;

  Value() = default;
  Value(std::int64_t number) : integer_(number) {}
  Value(int number) : integer_(number) {}
  Value(bool truth) : kind_(Kind::boolean), integer_(truth ? 1 : 0) {}
  Value(double number) : kind_(Kind::real), real_(number) {}
  Value(std::string text) : kind_(Kind::string), heap_(std::make_shared<std::string>(std::move(text))) {}
  Value(const char* text) : Value(std::string(text)) {}
  Value(List items) : kind_(Kind::list), heap_(std::make_shared<List>(std::move(items))) {}

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is_integer() const { return kind_ <= Kind::boolean; }
  [[nodiscard]] bool is_number() const { return kind_ <= Kind::real; }
  [[nodiscard]] bool is_string() const { return kind_ == Kind::string; }
  [[nodiscard]] bool is_list() const { return kind_ == Kind::list; }

  // Each of these needs a value of its kind; `real` takes any number.
  [[nodiscard]] std::int64_t integer() const { return integer_; }
  [[nodiscard]] double real() const { return is_integer() ? static_cast<double>(integer_) : real_; }
  [[nodiscard]] const std::string& string() const { return *static_cast<const std::string*>(heap_.get()); }
  [[nodiscard]] const List& list() const { return *static_cast<const List*>(heap_.get()); }

  [[nodiscard]] bool truth() const {
    if (is_integer()) return integer_ != 0;
    return is_number() ? real_ != 0 : !(is_string() ? string().empty() : list().empty());
  }

  /// As Python's repr writes it.
  [[nodiscard]] std::string repr() const;

  /// As the source sees it: a string without quotes, a boolean as 1 or 0.
  [[nodiscard]] std::string macro() const;

  /// "an integer", "a list" and so on, for messages.
  [[nodiscard]] const char* kind_name() const;

  bool operator==(const Value& other) const;

 private:
  Kind kind_ = Kind::integer;
  union {
    std::int64_t integer_ = 0;
    double real_;
  };
  std::shared_ptr<const void> heap_;
};

/// As ==, but a float that went through JSON may be off in its last digit.
inline bool same_value(const Value& known, const Value& read) {
  return known == read || (known.kind() == Value::Kind::real && read.is_number() &&
                           std::abs(known.real() - read.real()) <= 1e-14 * std::abs(known.real()));
}

/// What expressions have cost so far. Those that share one also share the limits on it, so that many cannot
/// do what one may not.
struct Effort {
  std::int64_t items = 0;  ///< List items made or visited.
  std::size_t terms = 0;   ///< Terms read from a file, with names written out.
};

/// The value that a word on a command line or in a table means: a number, a boolean, or else the text itself.
Value value_of_word(std::string_view word);

}  // namespace autotune::tuner
