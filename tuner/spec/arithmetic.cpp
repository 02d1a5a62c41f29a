#include "tuner/spec/arithmetic.hpp"

#include <algorithm>
#include <cmath>

namespace autotune::tuner {
namespace {

std::int64_t integer_power(std::int64_t base, std::int64_t exponent) {
  std::int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1 && __builtin_mul_overflow(result, base, &result)) fail_overflow();
    if (exponent > 1 && __builtin_mul_overflow(base, base, &base)) fail_overflow();
  }
  return result;
}

/// Takes the sign of `b`.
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

void fail_overflow() { throw ExpressionError("the result overflows a 64-bit integer"); }

void fail_division() { throw ExpressionError("division by zero"); }

Value rare_integer_operation(Op op, std::int64_t a, std::int64_t b) {
  if (op == Op::divide || (op == Op::power && b < 0))
    return real_operation(op, static_cast<double>(a), static_cast<double>(b));
  if (op == Op::power) return integer_power(a, b);
  if (b < 0) throw ExpressionError("a shift by a negative count");
  const std::int64_t count = std::min<std::int64_t>(b, 63);
  if (op == Op::shift_right) return a >> count;
  const auto shifted = static_cast<std::int64_t>(static_cast<std::uint64_t>(a) << count);
  if (shifted >> count != a || (b > 63 && a != 0)) fail_overflow();
  return shifted;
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
