#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "tuner/expr/arithmetic.hpp"
#include "tuner/expr/types.hpp"

namespace autotune::tuner {
namespace {

/// The most list items that one operation may make. One Effort allows twice as many in all.
constexpr std::int64_t kMaxItems = 1'000'000;

[[noreturn]] void fail_kind(std::string_view wanted, const Value& found) {
  throw ExpressionError(fmt::format("expected {}, found {}", wanted, found.kind_name()));
}

const Value::List& as_list(const Value& value) {
  if (!value.is_list()) fail_kind("a list", value);
  return value.list();
}

std::int64_t as_integer(const Value& value) {
  if (!value.is_integer()) fail_kind("an integer", value);
  return value.integer();
}

std::int64_t bytes_of_type(const Value& name) {
  if (!name.is_string()) fail_kind("the name of a type", name);
  if (const auto type = find_type(name.string())) return type->bytes();
  throw ExpressionError(fmt::format("unknown type '{}'{}", shortened(name.string(), 64),
                                    suggestion(name.string(), type_names())));
}

class Evaluator {
 public:
  Evaluator(std::span<const Value> slots, Effort& effort)
      : slots_(slots), effort_(effort), items_before_(effort.items) {}

  Value operator()(const Node& node) {
    if (node.op > Op::not_in) return non_binary(node);
    Value left_storage, right_storage;
    const Value& left = operand(node.children[0], left_storage);
    return binary(node.op, left, operand(node.children[1], right_storage));
  }

 private:
  /// Reads a leaf in place, and evaluates anything else into `storage`.
  const Value& operand(const Node& node, Value& storage) {
    if (node.op == Op::slot) return slots_[node.index];
    if (node.op == Op::literal) return node.value;
    return storage = (*this)(node);
  }

  void charge(std::uint64_t items) {
    const bool at_once = items > static_cast<std::uint64_t>(kMaxItems);
    if (!at_once && (effort_.items += static_cast<std::int64_t>(items)) <= 2 * kMaxItems) [[likely]]
      return;
    throw ExpressionError(fmt::format("{}it makes or visits more than {} list items",
                                      at_once || items_before_ == 0 ? "" : "with the expressions before it, ",
                                      at_once ? kMaxItems : 2 * kMaxItems));
  }

  /// Charges for all that is inside `value`, so that lists which share parts cannot grow without bound.
  void charge_contents(const Value& value) {
    if (value.is_string()) charge(value.string().size() / 16);
    if (!value.is_list()) return;
    charge(value.list().size());
    for (const Value& item : value.list()) charge_contents(item);
  }

  Value binary(Op op, const Value& a, const Value& b) {
    if (op < Op::in && a.is_integer() && b.is_integer()) [[likely]]
      return integer_operation(op, a.integer(), b.integer());
    return mixed_binary(op, a, b);
  }

  Value mixed_binary(Op op, const Value& a, const Value& b) {
    if (op < Op::in && a.is_number() && b.is_number()) return real_operation(op, a.real(), b.real());
    charge_contents(a);
    charge_contents(b);
    if (op == Op::equal || op == Op::not_equal) return (a == b) == (op == Op::equal);
    if (op == Op::in || op == Op::not_in) {
      if (a.is_string() && b.is_string()) {
        charge(a.string().size() * b.string().size() / 256);
        return (b.string().find(a.string()) != std::string::npos) == (op == Op::in);
      }
      const Value::List& items = as_list(b);
      return (std::ranges::find(items, a) != items.end()) == (op == Op::in);
    }
    if (a.is_string() && b.is_string() && op == Op::add) return a.string() + b.string();
    if (a.is_string() && b.is_string() && op >= Op::less)
      return integer_operation(op, a.string().compare(b.string()), 0);
    if (a.is_list() && b.is_list() && op == Op::add) {
      Value::List items = a.list();
      items.insert(items.end(), b.list().begin(), b.list().end());
      return items;
    }
    if (op == Op::multiply && a.is_list() != b.is_list()) return a.is_list() ? repeat(a, b) : repeat(b, a);
    throw ExpressionError(fmt::format("an operator cannot combine {} and {}", a.kind_name(), b.kind_name()));
  }

  Value repeat(const Value& list, const Value& count) {
    Value::List items;
    for (std::int64_t i = as_integer(count); i > 0 && !list.list().empty(); --i) {
      charge_contents(list);
      items.insert(items.end(), list.list().begin(), list.list().end());
    }
    return items;
  }

  Value non_binary(const Node& node) {
    const std::vector<Node>& children = node.children;
    switch (node.op) {
      case Op::literal: return node.value;
      case Op::slot: return slots_[node.index];
      case Op::local: return locals_[node.index];
      case Op::logical_not: return !(*this)(children[0]).truth();
      case Op::logical_and:
      case Op::logical_or: {
        Value left = (*this)(children[0]);
        return left.truth() == (node.op == Op::logical_or) ? left : (*this)(children[1]);
      }
      case Op::conditional: return (*this)(children[(*this)(children[1]).truth() ? 0 : 2]);
      case Op::chain: return chain(children);
      case Op::min:
      case Op::max: return extreme(node);
      case Op::range: return range(children);
      case Op::subscript: return subscript((*this)(children[0]), (*this)(children[1]));
      case Op::list:
      case Op::comprehension: return make_list(node);
      default: return unary(node.op, (*this)(children[0]));
    }
  }

  Value chain(const std::vector<Node>& terms) {
    Value left = (*this)(terms[0]);
    for (std::size_t i = 1; i < terms.size(); ++i) {
      Value right = (*this)(terms[i].children[0]);
      if (!binary(terms[i].op, left, right).truth()) return false;
      left = std::move(right);
    }
    return true;
  }

  Value extreme(const Node& node) {
    Value best = (*this)(node.children[0]);
    const auto consider = [&](const Value& item) {
      if (binary(node.op == Op::min ? Op::less : Op::greater, item, best).truth()) best = item;
    };
    for (std::size_t i = 1; i < node.children.size(); ++i) consider((*this)(node.children[i]));
    if (node.children.size() > 1) return best;
    const Value list = best;
    if (as_list(list).empty()) throw ExpressionError("an empty list has no min or max");
    charge(list.list().size());
    best = list.list()[0];
    for (const Value& item : list.list()) consider(item);
    return best;
  }

  Value range(const std::vector<Node>& bounds) {
    const auto bound = [&](std::size_t i) { return as_integer((*this)(bounds[i])); };
    const std::int64_t start = bounds.size() > 1 ? bound(0) : 0;
    const std::int64_t stop = bound(bounds.size() > 1 ? 1 : 0);
    const std::int64_t step = bounds.size() > 2 ? bound(2) : 1;
    if (step == 0) throw ExpressionError("the step of a range is 0");
    const std::int64_t span = integer_operation(Op::subtract, stop, start).integer();
    const std::int64_t count =
        std::max<std::int64_t>(integer_operation(Op::ceil_div, span, step).integer(), 0);
    charge(static_cast<std::uint64_t>(count));
    Value::List items;
    items.reserve(static_cast<std::size_t>(count));
    for (std::int64_t i = 0; i < count; ++i) items.emplace_back(start + i * step);
    return items;
  }

  static Value subscript(const Value& list, const Value& position) {
    const auto size = static_cast<std::int64_t>(as_list(list).size());
    const std::int64_t index = as_integer(position);
    if (index < -size || index >= size)
      throw ExpressionError(fmt::format("index {} is outside a list of {}", index, size));
    return list.list()[static_cast<std::size_t>(index < 0 ? index + size : index)];
  }

  Value make_list(const Node& node) {
    Value::List items;
    if (node.op == Op::comprehension)
      run_clause(node, 1, items);
    else
      for (const Node& child : node.children) append(child, items);
    return items;
  }

  void append(const Node& item, Value::List& items) {
    items.push_back((*this)(item));
    if (!items.back().is_number()) charge(4);  // A string or a list needs an allocation of its own.
    charge_contents(items.back());
  }

  void run_clause(const Node& comprehension, std::size_t position, Value::List& items) {
    if (position == comprehension.children.size()) return append(comprehension.children[0], items);
    const Node& clause = comprehension.children[position];
    const Value value = (*this)(clause.children[0]);
    if (clause.op == Op::if_clause) {
      if (value.truth()) run_clause(comprehension, position + 1, items);
      return;
    }
    for (const Value& item : as_list(value)) {
      charge(1 + comprehension.index / 4);  // A long body costs more; `index` is its count of nodes.
      locals_.push_back(item);
      run_clause(comprehension, position + 1, items);
      locals_.pop_back();
    }
  }

  Value unary(Op op, const Value& value) {
    if (op == Op::invert) return ~as_integer(value);
    if (op == Op::next_pow2) return integer_operation(op, as_integer(value), 1);
    if (op == Op::size_of) return bytes_of_type(value);
    if (op == Op::to_list) return as_list(value), value;
    if (op == Op::len)
      return static_cast<std::int64_t>(value.is_string() ? value.string().size() : as_list(value).size());
    if (op == Op::all || op == Op::any) {
      charge(as_list(value).size());
      return op == Op::all ? std::ranges::all_of(value.list(), &Value::truth)
                           : std::ranges::any_of(value.list(), &Value::truth);
    }
    if (op == Op::sum) {
      charge(as_list(value).size());
      Value total;
      for (const Value& item : value.list()) total = binary(Op::add, total, item);
      return total;
    }
    if (!value.is_number()) fail_kind("a number", value);
    if (op == Op::to_float) return value.real();
    if (op == Op::to_int) return value.is_integer() ? value.integer() : truncated(value.real());
    const bool flip = op == Op::negate || (op == Op::abs && value.real() < 0);
    return binary(Op::multiply, flip ? -1 : 1, value);
  }

  std::span<const Value> slots_;
  std::vector<Value> locals_;
  Effort& effort_;
  std::int64_t items_before_;
};

}  // namespace

Value evaluate_node(const Node& node, std::span<const Value> slots, Effort& effort) {
  return Evaluator(slots, effort)(node);
}

}  // namespace autotune::tuner
