#pragma once

#include "tuner/expr/syntax.hpp"

// Python's operators on numbers, except that integers are 64 bits wide. Failures throw ExpressionError.
namespace autotune::tuner {

/// The part of `try_integer_operation` that is out of line: power, the shifts, and next_pow2 of `a`.
bool try_rare_integer_operation(Op op, std::int64_t a, std::int64_t b, std::int64_t& result);

/// Returns false if the result is a float, or if there is none. A comparison gives 1 or 0.
inline bool try_integer_operation(Op op, std::int64_t a, std::int64_t b, std::int64_t& result) {
  switch (op) {
    case Op::add: return !__builtin_add_overflow(a, b, &result);
    case Op::subtract: return !__builtin_sub_overflow(a, b, &result);
    case Op::multiply: return !__builtin_mul_overflow(a, b, &result);
    case Op::floor_divide:
    case Op::ceil_div:
    case Op::modulo: {
      if (b == 0) return false;
      if (b == -1) return !__builtin_mul_overflow(a, op == Op::modulo ? 0 : -1, &result);
      const std::int64_t quotient = a / b, rest = a % b;
      const bool rounded_up = rest != 0 && (rest < 0) != (b < 0);  // C++ rounds towards zero.
      result = op == Op::modulo         ? rest + (rounded_up ? b : 0)
               : op == Op::floor_divide ? quotient - (rounded_up ? 1 : 0)
                                        : quotient + (rest != 0 && !rounded_up ? 1 : 0);
      return true;
    }
    case Op::bit_and: result = a & b; break;
    case Op::bit_or: result = a | b; break;
    case Op::bit_xor: result = a ^ b; break;
    case Op::less: result = a < b ? 1 : 0; break;
    case Op::less_equal: result = a <= b ? 1 : 0; break;
    case Op::greater: result = a > b ? 1 : 0; break;
    case Op::greater_equal: result = a >= b ? 1 : 0; break;
    case Op::equal: result = a == b ? 1 : 0; break;
    case Op::not_equal: result = a != b ? 1 : 0; break;
    default: return try_rare_integer_operation(op, a, b, result);
  }
  return true;
}

/// `op` is arithmetic, a comparison other than `in`, or next_pow2 with a `b` of 1.
Value integer_operation(Op op, std::int64_t a, std::int64_t b);

/// As `integer_operation`, where an operand is a float.
Value real_operation(Op op, double a, double b);

/// Drops the fraction of `number`.
std::int64_t truncated(double number);

}  // namespace autotune::tuner
