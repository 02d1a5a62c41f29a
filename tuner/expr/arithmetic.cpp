#include "tuner/expr/arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace autotune::tuner {
namespace {

[[noreturn]] void fail_overflow() { throw ExpressionError("the result overflows a 64-bit integer"); }

[[noreturn]] void fail_division() { throw ExpressionError("division by zero"); }

bool try_power(std::int64_t base, std::int64_t exponent, std::int64_t& result) {
  for (result = 1; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1 && __builtin_mul_overflow(result, base, &result)) return false;
    if (exponent > 1 && __builtin_mul_overflow(base, base, &base)) return false;
  }
  return true;
}

bool try_next_pow2(std::int64_t number, std::int64_t& result) {
  if (number > std::int64_t{1} << 62) return false;
  result = number <= 1 ? 1 : static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(number)));
  return true;
}

/// The result has the sign of `b`, as in Python.
double real_modulo(double a, double b) {
  const double rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

double floor_quotient(double a, double b) { return std::round((a - real_modulo(a, b)) / b); }

double finite(double number) {
  if (!std::isfinite(number)) throw ExpressionError("the result is not a finite number");
  return number;
}

}  // namespace

bool try_rare_integer_operation(Op op, std::int64_t a, std::int64_t b, std::int64_t& result) {
  if (op == Op::next_pow2) return try_next_pow2(a, result);
  if (b < 0) return false;
  if (op == Op::power) return try_power(a, b, result);
  const std::int64_t count = std::min<std::int64_t>(b, 63);
  result =
      op == Op::shift_right ? a >> count : static_cast<std::int64_t>(static_cast<std::uint64_t>(a) << count);
  return op == Op::shift_right || (op == Op::shift_left && result >> count == a && (b <= 63 || a == 0));
}

Value integer_operation(Op op, std::int64_t a, std::int64_t b) {
  if (std::int64_t result = 0; try_integer_operation(op, a, b, result))
    return op >= Op::less && op <= Op::not_equal ? Value(result != 0) : Value(result);
  if (op == Op::divide || (op == Op::power && b < 0))
    return real_operation(op, static_cast<double>(a), static_cast<double>(b));
  if (b < 0 && (op == Op::shift_left || op == Op::shift_right))
    throw ExpressionError("a shift by a negative count");
  if (b == 0) fail_division();
  fail_overflow();
}

Value real_operation(Op op, double a, double b) {
  if (b == 0 && (op == Op::divide || op == Op::floor_divide || op == Op::modulo || op == Op::ceil_div))
    fail_division();
  switch (op) {
    case Op::add: return finite(a + b);
    case Op::subtract: return finite(a - b);
    case Op::multiply: return finite(a * b);
    case Op::divide: return finite(a / b);
    case Op::floor_divide: return finite(floor_quotient(a, b));
    case Op::ceil_div: return truncated(-floor_quotient(-a, b));
    case Op::modulo: return real_modulo(a, b);
    case Op::power: return finite(std::pow(a, b));
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    case Op::greater: return a > b;
    case Op::greater_equal: return a >= b;
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    default: throw ExpressionError("bit operators need integers, not floats");
  }
}

std::int64_t truncated(double number) {
  if (!(number >= -0x1p63 && number < 0x1p63)) fail_overflow();
  return static_cast<std::int64_t>(number);
}

}  // namespace autotune::tuner
