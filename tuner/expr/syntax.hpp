#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "tuner/expr/value.hpp"

// The tree behind an Expression.
namespace autotune::tuner {

inline constexpr std::size_t kMaxExpressionBytes = std::size_t{1} << 20;
inline constexpr std::size_t kMaxExpressionNodes = 100'000;
inline constexpr int kMaxNesting = 64;     ///< Brackets and prefix operators within one another.
inline constexpr int kMaxTreeDepth = 400;  ///< A chain such as a + b + c is one level deeper for each term.
inline constexpr std::size_t kMaxFileTerms = 300'000;  ///< Of all the expressions of one file.

enum class Op : std::uint8_t {  // Its numbers are in the digests of cache format 1, so only append.
  // Binary arithmetic.
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  modulo,
  power,
  shift_left,
  shift_right,
  bit_and,
  bit_or,
  bit_xor,
  ceil_div,
  // Comparisons.
  less,
  less_equal,
  greater,
  greater_equal,
  equal,
  not_equal,
  in,
  not_in,
  // The rest.
  literal,
  slot,
  local,  ///< A comprehension's variable; `index` counts from the outermost.
  name,   ///< Not yet resolved.
  call,   ///< Not yet resolved.
  negate,
  positive,
  invert,
  logical_not,
  logical_and,
  logical_or,
  conditional,  ///< Children: then, condition, else.
  chain,        ///< a < b <= c. Children: a, then a one-child comparison for each further term.
  list,
  subscript,
  comprehension,  ///< Children: the item, then its clauses.
  for_clause,
  if_clause,
  // The functions, to which ceil_div belongs too.
  min,
  max,
  abs,
  range,
  to_list,
  to_int,
  to_float,
  len,
  sum,
  size_of,
  next_pow2,
  all,
  any,
  divmod,
};

struct Node {
  Op op = Op::literal;
  std::size_t index = 0;  ///< Of a slot or a local.
  std::size_t column = 0;
  int depth = 1;
  Value value;  ///< Of a literal; the identifier of a name, call or for clause.
  std::vector<Node> children;
};

/// A mistake in an expression. Expression adds the file, the place and the text.
struct ExpressionError : std::runtime_error {
  explicit ExpressionError(const std::string& cause, std::size_t at = 0)
      : std::runtime_error(cause), column(at) {}
  std::size_t column;  ///< It counts from 1, and is 0 if the mistake has no one place.
};

/// Parses `text`, and leaves its names and calls unresolved. Throws ExpressionError.
Node parse_expression(std::string_view text);

/// Evaluates a resolved tree, and allocates only to make a list or a string. Throws ExpressionError.
Value evaluate_node(const Node& node, std::span<const Value> slots, Effort& effort);

}  // namespace autotune::tuner
