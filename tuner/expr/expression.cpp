#include "tuner/expr/expression.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "tuner/expr/syntax.hpp"

namespace autotune::tuner {
namespace {

/// The names are in the order of Op. Digests take them in, and functions are called by them.
constexpr std::array kOpNames{"+",
                              "-",
                              "*",
                              "/",
                              "//",
                              "%",
                              "**",
                              "<<",
                              ">>",
                              "&",
                              "|",
                              "^",
                              "ceil_div",
                              "<",
                              "<=",
                              ">",
                              ">=",
                              "==",
                              "!=",
                              "in",
                              "not in",
                              "literal",
                              "slot",
                              "local",
                              "name",
                              "call",
                              "negate",
                              "positive",
                              "~",
                              "not",
                              "and",
                              "or",
                              "if else",
                              "chain",
                              "[]",
                              "subscript",
                              "comprehension",
                              "for",
                              "if",
                              "min",
                              "max",
                              "abs",
                              "range",
                              "list",
                              "int",
                              "float",
                              "len",
                              "sum",
                              "sizeof",
                              "next_pow2",
                              "all",
                              "any",
                              "divmod"};
static_assert(kOpNames.size() == static_cast<std::size_t>(Op::divmod) + 1);

bool is_function(Op op) { return op == Op::ceil_div || op >= Op::min; }

bool takes_arguments(Op function, std::size_t count) {
  if (function == Op::min || function == Op::max) return count >= 1;
  if (function == Op::range) return count >= 1 && count <= 3;
  return count == (function == Op::ceil_div || function == Op::divmod ? 2 : 1);
}

template <class Tree, class Visit>
void walk(Tree& node, const Visit& visit) {
  visit(node);
  for (Tree& child : node.children) walk(child, visit);
}

std::size_t count_contents(const Value& value) {
  std::size_t count = value.is_string() ? value.string().size() / 16 : 0;
  if (value.is_list())
    for (const Value& item : value.list()) count += 1 + count_contents(item);
  return count;
}

std::size_t count_nodes(const Node& root) {
  std::size_t count = 0;
  walk(root, [&](const Node& node) { count += 1 + count_contents(node.value); });
  return count;
}

/// Fills in the `known` slots, and replaces each part that has only literals by its value.
void fold(Node& node, std::span<const std::optional<Value>> known, Effort& effort) {
  if (node.op == Op::slot && node.index < known.size() && known[node.index])
    node = {.value = *known[node.index]};
  for (Node& child : node.children) fold(child, known, effort);
  const auto is_literal = [](const Node& child) { return child.op == Op::literal; };
  const bool logical = (node.op == Op::logical_and || node.op == Op::logical_or) && node.children.size() == 2;
  if ((logical || node.op == Op::conditional) && is_literal(node.children[logical ? 0 : 1])) {
    const bool truth = node.children[logical ? 0 : 1].value.truth();
    Node taken = std::move(node.children[!logical                                ? (truth ? 0 : 2)
                                         : truth == (node.op == Op::logical_and) ? 1
                                                                                 : 0]);
    node = std::move(taken);
    return;
  }
  // A chain's one-child comparisons and a comprehension's clauses are parts, not expressions.
  const bool part = node.op == Op::for_clause || node.op == Op::if_clause ||
                    (node.op <= Op::not_in && node.children.size() == 1);
  if (node.children.empty() || part || node.op == Op::range ||
      !std::ranges::all_of(node.children, is_literal))
    return;
  try {
    // Only small results are kept, since a long list would stay in memory for as long as the expression does.
    if (Value value = evaluate_node(node, {}, effort); value.is_number() || node.op == Op::list)
      node = {.value = std::move(value)};
  } catch (const ExpressionError&) {
    return;  // It may lie on a branch that is never taken.
  }
}

}  // namespace

/// Replaces the names and calls of a parsed tree with what they stand for.
class Resolver {
 public:
  explicit Resolver(const Names& names) : names_(names) {}

  void resolve(Node& node) {
    if (node.op == Op::name) return resolve_name(node);
    if (node.op == Op::comprehension) return resolve_comprehension(node);
    if (node.op == Op::call && is_any_of(node.value.string(), {"alignment", "present"}))
      return resolve_buffer(node);
    if (node.op == Op::call) resolve_call(node);
    for (Node& child : node.children) resolve(child);
    // sizeof is evaluated at once, so that an unknown type is found when the spec is read.
    if (Effort effort; node.op == Op::size_of && node.children[0].op == Op::literal)
      node = {.value = evaluate_node(node, {}, effort)};
    if (node.op == Op::divmod) {
      node.op = Op::modulo;
      Node quotient = node;
      quotient.op = Op::floor_divide;
      if (2 * count_nodes(node) > kMaxExpressionNodes) throw ExpressionError("it has too many terms");
      for (Node* part : {&quotient, &node}) update_depth(*part);
      node = {.op = Op::list, .children = {std::move(quotient), node}};
    }
    update_depth(node);
  }

 private:
  [[noreturn]] static void refuse_depth() {
    throw ExpressionError(fmt::format("it chains more than {} operators", kMaxTreeDepth));
  }

  static void update_depth(Node& node) {
    // Each clause of a comprehension is one more level of recursion for its item.
    const int step = node.op == Op::comprehension ? static_cast<int>(node.children.size()) : 1;
    for (const Node& child : node.children) node.depth = std::max(node.depth, child.depth + step);
    if (node.depth > kMaxTreeDepth) refuse_depth();
  }

  void resolve_name(Node& node) {
    const std::string name = node.value.string();
    if (const auto local = std::find(locals_.rbegin(), locals_.rend(), name); local != locals_.rend()) {
      node = {.op = Op::local, .index = static_cast<std::size_t>(locals_.rend() - local) - 1};
    } else if (const auto known = names_.find(name); known != names_.end()) {
      if ((inlined_ += known->second.size()) > kMaxExpressionNodes)
        throw ExpressionError(
            fmt::format("with its names written out, it has more than {} terms", kMaxExpressionNodes));
      node = *known->second.root_;
      walk(node, [&](Node& part) { part.index += part.op == Op::local ? locals_.size() : 0; });
    } else if (const Value word = value_of_word(name); word.is_integer()) {
      node = {.value = word};  // True and False, which TOML and JSON spell in lower case.
    } else {
      std::vector<std::string> candidates = locals_;
      for (const auto& entry : names_) candidates.push_back(entry.first);
      throw ExpressionError(
          fmt::format("'{}' is not defined{}", shortened(name, 64), suggestion(name, candidates)),
          node.column);
    }
  }

  /// The name of a buffer may be quoted, as that of a struct's field must be.
  void resolve_buffer(Node& node) {
    const bool of_alignment = node.value.string() == "alignment";
    const bool named = node.children.size() == 1 && node.children[0].value.is_string() &&
                       (node.children[0].op == Op::name || node.children[0].op == Op::literal);
    const std::string buffer = named ? node.children[0].value.string() : "";
    const auto known = names_.find(of_alignment ? alignment_name(buffer) : presence_name(buffer));
    if (known == names_.end())
      throw ExpressionError(of_alignment ? "alignment takes the name of one of the buffers in args"
                                         : "present takes the name of a buffer that has optional = true",
                            node.column);
    node = *known->second.root_;
  }

  static void resolve_call(Node& node) {
    const std::string name = node.value.string();
    std::vector<std::string> known;
    for (std::size_t index = 0; index < kOpNames.size(); ++index) {
      const auto op = static_cast<Op>(index);
      if (!is_function(op) || known.emplace_back(kOpNames[index]) != name) continue;
      if (!takes_arguments(op, node.children.size()))
        throw ExpressionError(fmt::format("{} cannot take {} arguments", name, node.children.size()),
                              node.column);
      node.op = op;
      node.value = {};
      return;
    }
    throw ExpressionError(
        fmt::format("there is no function '{}'{}", shortened(name, 64), suggestion(name, known)),
        node.column);
  }

  void resolve_comprehension(Node& node) {
    const std::size_t outer = locals_.size();
    if (outer + node.children.size() > kMaxTreeDepth) refuse_depth();
    for (std::size_t i = 1; i < node.children.size(); ++i) {
      Node& clause = node.children[i];
      resolve(clause);
      if (clause.op == Op::for_clause) locals_.push_back(std::exchange(clause.value, {}).string());
    }
    resolve(node.children[0]);
    locals_.resize(outer);
    node.index = count_nodes(node);
    update_depth(node);
  }

  const Names& names_;
  std::vector<std::string> locals_;
  std::size_t inlined_ = 0;
};

Expression::Expression(Value value, std::string origin) : text_(value.repr()), origin_(std::move(origin)) {
  root_ = std::make_shared<Node>(Node{.value = std::move(value)});
}

Expression::Expression(std::string text, std::string origin, const Names& names)
    : text_(std::move(text)), origin_(std::move(origin)) {
  try {
    Node root = parse_expression(text_);
    Resolver(names).resolve(root);
    root_ = std::make_shared<Node>(std::move(root));
  } catch (const ExpressionError& error) {
    if (error.column > 0 && text_.compare(error.column - 1, 2, "\u00A0") == 0)
      refuse("this is a non-breaking space; type a plain one", error.column);
    refuse(error.what(), error.column);
  }
}

Expression Expression::slot(std::size_t index) {
  Expression expression;
  expression.root_ = std::make_shared<Node>(Node{.op = Op::slot, .index = index});
  return expression;
}

void Expression::refuse(std::string_view cause, std::size_t column) const {
  fail_input("{}: in \"{}\"{}: {}", origin_, shortened(text_, 200),
             column != 0 ? fmt::format(" at column {}", column) : "", cause);
}

void Expression::count_towards(Effort& effort) const {
  if ((effort.terms += size()) > kMaxFileTerms)
    refuse(fmt::format("with their names written out, the expressions of this file have more than {} terms",
                       kMaxFileTerms));
}

Value Expression::evaluate(std::span<const Value> slots) const {
  Effort effort;
  return evaluate(slots, effort);
}

Value Expression::evaluate(std::span<const Value> slots, Effort& effort) const {
  try {
    return evaluate_node(*root_, slots, effort);
  } catch (const ExpressionError& error) {
    refuse(error.what());
  }
}

std::int64_t Expression::integer(std::span<const Value> slots) const {
  if (root_->op == Op::literal && root_->value.is_integer()) return root_->value.integer();
  return to_integer(evaluate(slots));
}

std::int64_t Expression::to_integer(const Value& value) const {
  if (value.is_integer()) return value.integer();
  if (!value.is_number()) refuse(fmt::format("expected an integer, found {}", value.kind_name()));
  if (value.real() != std::floor(value.real()) || std::abs(value.real()) > 0x1p62)
    refuse(fmt::format("expected an integer, found {}; divide with // or ceil_div", value.repr()));
  return static_cast<std::int64_t>(value.real());
}

double Expression::real(std::span<const Value> slots) const {
  const Value value = evaluate(slots);
  if (!value.is_number()) refuse(fmt::format("expected a number, found {}", value.kind_name()));
  return value.real();
}

std::vector<std::size_t> Expression::slots() const {
  std::set<std::size_t> used;
  walk(*root_, [&](const Node& node) {
    if (node.op == Op::slot) used.insert(node.index);
  });
  return {used.begin(), used.end()};
}

std::optional<Value> Expression::constant() const {
  return root_->op == Op::literal ? std::optional(root_->value) : std::nullopt;
}

Expression Expression::bound(std::span<const std::optional<Value>> known, std::size_t shift) const {
  Effort effort;
  return bound(known, shift, effort);
}

Expression Expression::bound(std::span<const std::optional<Value>> known, std::size_t shift,
                             Effort& effort) const {
  Node root = *root_;
  fold(root, known, effort);
  walk(root, [&](Node& node) { node.index -= node.op == Op::slot ? shift : 0; });
  Expression result = *this;
  result.root_ = std::make_shared<Node>(std::move(root));
  return result;
}

std::size_t Expression::size() const { return count_nodes(*root_); }

std::string Expression::canonical(std::span<const std::string> slot_names) const {
  std::string text;
  walk(*root_, [&](const Node& node) {
    const std::string operand = node.op == Op::slot    ? slot_names[node.index]
                                : node.op == Op::local ? std::to_string(node.index)
                                                       : node.value.repr();
    fmt::format_to(std::back_inserter(text), "{},{},{}:{};", kOpNames[static_cast<std::size_t>(node.op)],
                   node.children.size(), operand.size(), operand);
  });
  return text;
}

std::string Expression::format_1_form() const {
  std::string text;
  walk(*root_, [&](const Node& node) {
    const std::string value = node.value.repr();
    fmt::format_to(std::back_inserter(text), "{},{},{},{}:{};", static_cast<int>(node.op), node.index,
                   node.children.size(), value.size(), value);
  });
  return text;
}

}  // namespace autotune::tuner
