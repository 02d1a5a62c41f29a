// The grammar of expressions. Its actions build the tree on a stack; every choice is settled by its first
// token, so no action is ever undone.
#include <algorithm>
#include <boost/spirit/home/x3.hpp>
#include <cmath>

#include "base/text.hpp"
#include "tuner/expr/syntax.hpp"

namespace autotune::tuner {
namespace {

namespace x3 = boost::spirit::x3;

struct TreeBuilder {
  const char* start = nullptr;
  std::vector<Node> stack;
  std::vector<std::size_t> marks;  ///< Stack heights at which open lists and calls began.
  std::vector<Op> operators;       ///< They wait for their right operands.
  std::size_t nodes = 0;
  int nesting = 0;

  [[nodiscard]] std::size_t column(const char* at) const { return static_cast<std::size_t>(at - start) + 1; }

  void push(Node node) {
    if (++nodes > kMaxExpressionNodes)
      throw ExpressionError("it has more than " + std::to_string(kMaxExpressionNodes) + " terms");
    if (node.depth > kMaxTreeDepth)
      throw ExpressionError("it chains more than " + std::to_string(kMaxTreeDepth) + " operators");
    stack.push_back(std::move(node));
  }

  /// Replaces the top `count` nodes with one that has them as its children.
  void reduce(Op op, std::size_t count) {
    Node node{.op = op};
    const auto first = stack.end() - static_cast<std::ptrdiff_t>(count);
    node.children.assign(std::make_move_iterator(first), std::make_move_iterator(stack.end()));
    stack.erase(first, stack.end());
    for (const Node& child : node.children) node.depth = std::max(node.depth, child.depth + 1);
    push(std::move(node));
  }

  template <class T>
  static T pop(std::vector<T>& items) {
    T item = std::move(items.back());
    items.pop_back();
    return item;
  }

  std::size_t since_mark() { return stack.size() - pop(marks); }
};

struct TreeTag;

template <class Context>
TreeBuilder& tree_of(const Context& context) {
  return x3::get<TreeTag>(context).get();
}

template <class Context>
std::string_view text_of(const Context& context) {
  return {x3::_attr(context).begin(), x3::_attr(context).end()};
}

/// Counts the recursion through `Subject`, and refuses before the stack is at risk.
template <class Subject>
struct Nested : x3::unary_parser<Subject, Nested<Subject>> {
  using attribute_type = x3::unused_type;
  static constexpr bool has_attribute = false;  // NOLINT(readability-identifier-naming): X3 requires it.
  constexpr explicit Nested(const Subject& inner) : x3::unary_parser<Subject, Nested>(inner) {}

  template <class Context, class RuleContext, class Attribute>
  bool parse(const char*& first, const char* last, const Context& context, RuleContext& rule,
             Attribute&) const {
    TreeBuilder& tree = tree_of(context);
    if (++tree.nesting > kMaxNesting)
      throw ExpressionError("it nests more than " + std::to_string(kMaxNesting) + " deep",
                            tree.column(first));
    const bool matched = this->subject.parse(first, last, context, rule, x3::unused);
    --tree.nesting;
    return matched;
  }
};

Value parse_number(std::string_view spelled, std::size_t column) {
  std::string text = lower_case(spelled);
  std::erase(text, '_');
  const int base = text.starts_with("0x") ? 16 : text.starts_with("0b") ? 2 : text.starts_with("0o") ? 8 : 10;
  std::int64_t integer = 0;
  const char* end = text.data() + text.size();
  const auto read = std::from_chars(text.data() + (base == 10 ? 0 : 2), end, integer, base);
  if (read.ptr == end && read.ec == std::errc()) return integer;
  if (read.ptr == end && read.ec == std::errc::result_out_of_range)
    throw ExpressionError(text + " overflows a 64-bit integer", column);
  if (const auto real = to_number<double>(text)) return *real;
  throw ExpressionError("'" + shortened(spelled, 40) + "' is not a number", column);
}

// NOLINTBEGIN(readability-identifier-naming): rules and actions are named as in a grammar.
const auto on_number = [](auto& c) {
  tree_of(c).push({.value = parse_number(text_of(c), tree_of(c).column(text_of(c).data()))});
};
const auto on_string = [](auto& c) {
  tree_of(c).push({.value = std::string(text_of(c).substr(1, text_of(c).size() - 2))});
};
const auto on_name = [](auto& c) {
  tree_of(c).push(
      {.op = Op::name, .column = tree_of(c).column(text_of(c).data()), .value = std::string(text_of(c))});
};
const auto on_operator = [](auto& c) { tree_of(c).operators.push_back(x3::_attr(c)); };
const auto on_open = [](auto& c) { tree_of(c).marks.push_back(tree_of(c).stack.size()); };

auto pending(Op op) {
  return [op](auto& c) { tree_of(c).operators.push_back(op); };
}
auto apply_pending(std::size_t count) {
  return [count](auto& c) { tree_of(c).reduce(TreeBuilder::pop(tree_of(c).operators), count); };
}
auto make(Op op, std::size_t count) {
  return [op, count](auto& c) { tree_of(c).reduce(op, count); };
}

/// Turns the name below the top node into that node's label.
void label_top(TreeBuilder& tree) {
  Node node = TreeBuilder::pop(tree.stack);
  const Node name = TreeBuilder::pop(tree.stack);
  node.value = name.value;
  node.column = name.column;
  tree.stack.push_back(std::move(node));
}

const auto on_call = [](auto& c) {
  tree_of(c).reduce(Op::call, tree_of(c).since_mark());
  label_top(tree_of(c));
};
const auto on_for = [](auto& c) {
  tree_of(c).reduce(Op::for_clause, 1);
  label_top(tree_of(c));
};
const auto on_comprehension = [](auto& c) {
  tree_of(c).reduce(Op::comprehension, tree_of(c).stack.size() - tree_of(c).marks.back());
};
const auto on_comparisons = [](auto& c) {
  TreeBuilder& tree = tree_of(c);
  const std::size_t terms = tree.since_mark();
  if (terms > 2) tree.reduce(Op::chain, terms);
  if (terms != 2) return;
  Node comparison = TreeBuilder::pop(tree.stack);
  tree.stack.push_back(std::move(comparison.children[0]));
  tree.reduce(comparison.op, 2);
};

/// "[x for ...]" is the comprehension itself, and "(x)" is x.
auto close_brackets(bool round) {
  return [round](auto& c) {
    TreeBuilder& tree = tree_of(c);
    const std::size_t count = tree.since_mark();
    const char* before = x3::_attr(c).begin();
    while (std::isspace(static_cast<unsigned char>(*--before)) != 0) continue;
    const bool generator =
        count == 1 && tree.stack.back().op == Op::comprehension && tree.stack.back().index == 0;
    if (generator)
      tree.stack.back().index = 1;  // The mark keeps any further brackets from counting as its own.
    else if (!round || count != 1 || *before == ',')
      tree.reduce(Op::list, count);
  };
}

using Symbols = x3::symbols<Op>;
const Symbols kSigns{{"-", Op::negate}, {"+", Op::positive}, {"~", Op::invert}};
const Symbols kProducts{{"*", Op::multiply}, {"/", Op::divide}, {"//", Op::floor_divide}, {"%", Op::modulo}};
const Symbols kSums{{"+", Op::add}, {"-", Op::subtract}};
const Symbols kShifts{{"<<", Op::shift_left}, {">>", Op::shift_right}};
const Symbols kComparisons{{"<", Op::less},           {"<=", Op::less_equal}, {">", Op::greater},
                           {">=", Op::greater_equal}, {"==", Op::equal},      {"!=", Op::not_equal}};

const auto word_char = x3::char_("a-zA-Z0-9_");
const auto digit = x3::char_("0-9");
auto keyword(const char* word) { return x3::lexeme[x3::lit(word) >> !word_char]; }

const x3::rule<class TestId> test = "a value";
const x3::rule<class DisjunctionId> disjunction = "a value";
const x3::rule<class ConjunctionId> conjunction = "a value";
const x3::rule<class NegationId> negation = "a value";
const x3::rule<class BitOrId> bit_or = "a value";
const x3::rule<class BitXorId> bit_xor = "a value";
const x3::rule<class BitAndId> bit_and = "a value";
const x3::rule<class ShiftId> shift = "a value";
const x3::rule<class SumId> sum = "a value";
const x3::rule<class ProductId> product = "a value";
const x3::rule<class FactorId> factor = "a value";
const x3::rule<class AtomId> atom = "a value";
const x3::rule<class ItemsId> items = "a value";
const x3::rule<class NameId> name = "a name";
const x3::rule<class ElseId> else_word = "'else'";
const x3::rule<class InId> in_word = "'in'";

const auto else_word_def = keyword("else");
const auto in_word_def = keyword("in");
const auto reserved =
    keyword("and") | keyword("or") | keyword("not") | in_word | keyword("if") | else_word | keyword("for");
const auto name_def = !reserved >> x3::raw[x3::lexeme[x3::char_("a-zA-Z_") >> *word_char]][on_name];
const auto hexadecimal = '0' >> x3::char_("xX") >> *word_char;  // Its 'e' starts no exponent.
const auto number =
    x3::raw[x3::lexeme[hexadecimal | (-x3::lit('.') >> digit >>
                                      *((x3::char_("eE") >> x3::char_("-+") >> digit) | word_char | '.'))]];
const auto string = x3::raw[x3::lexeme[('"' >> *~x3::char_('"') > '"') | ('\'' >> *~x3::char_('\'') > '\'')]];

const auto for_clause = (keyword("for") > name > in_word > disjunction)[on_for];
const auto if_clause = (keyword("if") > disjunction)[make(Op::if_clause, 1)];
const auto items_def = -(test >> ((for_clause >> *(for_clause | if_clause))[on_comprehension] |
                                  (*(',' >> test) >> -x3::lit(','))));

const x3::rule<class RoundId> round_end = "')'";
const x3::rule<class SquareId> square_end = "']'";
const x3::rule<class CurlyId> curly_end = "'}'";
const auto curly_end_def = x3::raw['}'][close_brackets(false)];  // A set serves as a list.
const auto round_end_def = x3::raw[')'][close_brackets(true)];
const auto square_end_def = x3::raw[']'][close_brackets(false)];

const auto atom_def =
    number[on_number] | string[on_string] | (name >> -(x3::lit('(')[on_open] > items > ')')[on_call]) |
    (x3::lit('(')[on_open] > items > round_end) | (x3::lit('[')[on_open] > items > square_end) |
    (x3::lit('{')[on_open] > items > curly_end);
const auto factor_def = (kSigns[on_operator] >> Nested(x3::expect[factor]))[apply_pending(1)] |
                        (atom >> *('[' > test > ']')[make(Op::subscript, 2)] >>
                         -("**" >> Nested(x3::expect[factor]))[make(Op::power, 2)]);
const auto product_def = factor >> *(kProducts[on_operator] > factor)[apply_pending(2)];
const auto sum_def = product >> *(kSums[on_operator] > product)[apply_pending(2)];
const auto shift_def = sum >> *(kShifts[on_operator] > sum)[apply_pending(2)];
const auto bit_and_def = shift >> *(('&' >> !x3::lit('&')) > shift)[make(Op::bit_and, 2)];
const auto bit_xor_def = bit_and >> *('^' > bit_and)[make(Op::bit_xor, 2)];
const auto bit_or_def = bit_xor >> *(('|' >> !x3::lit('|')) > bit_xor)[make(Op::bit_or, 2)];
const auto comparator =
    kComparisons[on_operator] | in_word[pending(Op::in)] | (keyword("not") > in_word)[pending(Op::not_in)];
const auto on_first_term = [](auto& c) { tree_of(c).marks.push_back(tree_of(c).stack.size() - 1); };
const auto negation_def = (keyword("not") >> Nested(x3::expect[negation]))[make(Op::logical_not, 1)] |
                          (bit_or[on_first_term] >> *(comparator > bit_or)[apply_pending(1)])[on_comparisons];
const auto conjunction_def = negation >> *(keyword("and") > negation)[make(Op::logical_and, 2)];
const auto disjunction_def = conjunction >> *(keyword("or") > conjunction)[make(Op::logical_or, 2)];
const auto test_def =
    Nested(disjunction >> -(keyword("if") > disjunction > else_word > test)[make(Op::conditional, 3)]);

BOOST_SPIRIT_DEFINE(test, disjunction, conjunction, negation, bit_or, bit_xor, bit_and, shift, sum, product,
                    factor, atom, items, name, else_word, in_word, round_end, square_end, curly_end)
// NOLINTEND(readability-identifier-naming)

[[noreturn]] void refuse_syntax(std::string_view text, const char* at, const std::string& expected) {
  const std::string_view rest = trimmed({at, text.data() + text.size()});
  if (rest.empty()) throw ExpressionError("it ends where " + expected + " should come", text.size() + 1);
  const char* hint = rest.starts_with("&&") || rest.starts_with("||") || rest.starts_with('!')
                         ? " (write 'and', 'or' and 'not', as in Python)"
                     : rest.starts_with('=') ? " (compare with '==')"
                     : rest.starts_with('?') ? " (write 'a if condition else b', as in Python)"
                                             : "";
  throw ExpressionError("expected " + expected + ", found '" + shortened(rest, 12) + "'" + hint,
                        static_cast<std::size_t>(rest.data() - text.data()) + 1);
}

}  // namespace

Node parse_expression(std::string_view text) {
  if (text.size() > kMaxExpressionBytes) throw ExpressionError("it is longer than 1 MiB");
  TreeBuilder tree{.start = text.data()};
  const char* at = text.data();
  const char* end = at + text.size();
  try {
    x3::phrase_parse(at, end, x3::with<TreeTag>(std::ref(tree))[x3::expect[test]], x3::char_(" \t\r\n"));
  } catch (const x3::expectation_failure<const char*>& failure) {
    refuse_syntax(text, failure.where(), failure.which());
  }
  if (at != end) refuse_syntax(text, at, "an operator");
  return std::move(tree.stack.back());
}

}  // namespace autotune::tuner
