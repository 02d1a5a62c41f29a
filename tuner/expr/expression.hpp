#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tuner/expr/value.hpp"

namespace autotune::tuner {

struct Node;
class Expression;

/// What each name stands for: a slot, a constant or another expression.
using Names = std::map<std::string, Expression, std::less<>>;

/// The entry of Names that `alignment(buffer)` reads.
inline std::string alignment_name(const std::string& buffer) { return "alignment(" + buffer + ")"; }

/// The same for `present(buffer)`.
inline std::string presence_name(const std::string& buffer) { return "present(" + buffer + ")"; }

/// A parsed expression in Python's syntax. Its variables are numbered slots, whose values the caller holds.
/// Immutable, cheap to copy and thread-safe. Every failure is an input Error that starts with its origin.
class Expression {
 public:
  /// A constant; by default 0.
  Expression() : Expression(Value()) {}
  explicit Expression(Value value, std::string origin = {});

  /// `origin` says where the text stands, such as "axpy.toml:12: launch.grid".
  Expression(std::string text, std::string origin, const Names& names);

  static Expression slot(std::size_t index);

  [[nodiscard]] Value evaluate(std::span<const Value> slots) const;
  [[nodiscard]] Value evaluate(std::span<const Value> slots, Effort& effort) const;

  /// Adds its terms to those of its file, and refuses if that makes too many.
  void count_towards(Effort& effort) const;

  /// Takes a float with no fraction too, since true division makes them.
  [[nodiscard]] std::int64_t integer(std::span<const Value> slots) const;
  [[nodiscard]] double real(std::span<const Value> slots) const;

  /// `value`, which it gave, as `integer` takes it.
  [[nodiscard]] std::int64_t to_integer(const Value& value) const;

  /// The slots that it reads, in rising order.
  [[nodiscard]] std::vector<std::size_t> slots() const;

  /// With the slots that are set in `known` filled in, and all that follows from them worked out.
  /// The other slots are renumbered, `shift` lower.
  [[nodiscard]] Expression bound(std::span<const std::optional<Value>> known, std::size_t shift = 0) const;
  [[nodiscard]] Expression bound(std::span<const std::optional<Value>> known, std::size_t shift,
                                 Effort& effort) const;

  /// Its value, if it is a plain constant.
  [[nodiscard]] std::optional<Value> constant() const;

  /// Its count of terms, with those inside a constant: a measure of the time to evaluate it.
  [[nodiscard]] std::size_t size() const;

  /// Equal for expressions that differ only in spacing, redundant brackets or the names of their constants.
  [[nodiscard]] std::string canonical(std::span<const std::string> slot_names) const;

  /// The same as the digests of cache format 1 took it in, with numbers for its operators and slots.
  [[nodiscard]] std::string format_1_form() const;

  /// Throws an input Error about this expression.
  [[noreturn]] void refuse(std::string_view cause, std::size_t column = 0) const;

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  friend class Formula;
  friend class Resolver;

  std::shared_ptr<const Node> root_;
  std::string text_;
  std::string origin_;
};

}  // namespace autotune::tuner
