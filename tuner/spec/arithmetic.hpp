#pragma once

#include "tuner/spec/syntax.hpp"

// Python's operators on numbers, except that integers are 64 bits wide. Failures throw ExpressionError.
namespace autotune::tuner {

[[noreturn]] void fail_overflow();
[[noreturn]] void fail_division();

/// The operators that `integer_operation` leaves out of line: power, the shifts and true division.
Value rare_integer_operation(Op op, std::int64_t a, std::int64_t b);

/// `op` is arithmetic, or a comparison other than `in`. Inline, as launches and big spaces live in it.
inline Value integer_operation(Op op, std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  switch (op) {
    case Op::add:
      if (__builtin_add_overflow(a, b, &result)) fail_overflow();
      return result;
    case Op::subtract:
      if (__builtin_sub_overflow(a, b, &result)) fail_overflow();
      return result;
    case Op::multiply:
      if (__builtin_mul_overflow(a, b, &result)) fail_overflow();
      return result;
    case Op::floor_divide:
    case Op::ceil_div:
    case Op::modulo: {
      if (b == 0) fail_division();
      if (b == -1) return op == Op::modulo ? Value(0) : integer_operation(Op::subtract, 0, a);
      const std::int64_t rest = a % b;
      const bool rounded_up = rest != 0 && (rest < 0) != (b < 0);  // C++ rounds towards zero.
      if (op == Op::modulo) return rounded_up ? rest + b : rest;
      if (op == Op::floor_divide) return a / b - (rounded_up ? 1 : 0);
      return a / b + (rest != 0 && !rounded_up ? 1 : 0);
    }
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    case Op::greater: return a > b;
    case Op::greater_equal: return a >= b;
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    default: return rare_integer_operation(op, a, b);
  }
}

/// As `integer_operation`, where an operand is a float.
Value real_operation(Op op, double a, double b);

/// `number` without its fraction.
std::int64_t truncated(double number);

}  // namespace autotune::tuner
