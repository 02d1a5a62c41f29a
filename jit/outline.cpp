#include "jit/outline.hpp"

#include <span>

#include "jit/scanner.hpp"

namespace autotune::jit {
namespace {

using TokenSpan = std::span<const std::string_view>;

constexpr int kMaxClassDepth = 16;

bool opens(std::string_view token) { return token == "(" || token == "[" || token == "{"; }
bool closes(std::string_view token) { return token == ")" || token == "]" || token == "}"; }

/// Whether brackets after `word` hold something other than a function's parameters.
bool takes_operand(std::string_view word) {
  return word.starts_with('_') ? word.starts_with("__") ? word.ends_with("__") || word == "__declspec"
                                                        : word.starts_with("_CCCL") || word == "_Pragma"
                               : is_any_of(word, {"alignas", "decltype", "requires", "explicit", "sizeof"});
}

/// Reads the declarations of one scope. Its tokens' brackets must pair up.
class Reader {
 public:
  Reader(TokenSpan tokens, Outline& outline, int depth) : tokens_(tokens), outline_(outline), depth_(depth) {}

  std::vector<Declaration> read() {
    std::vector<Declaration> found;
    while (at_ < tokens_.size())
      if (!skip_scope_mark()) found.push_back(declaration());
    return found;
  }

 private:
  [[nodiscard]] std::string_view ahead(std::size_t steps = 0) const {
    return at_ + steps < tokens_.size() ? tokens_[at_ + steps] : std::string_view();
  }

  /// A namespace, an extern "C" block or an access label changes nothing about what it holds.
  bool skip_scope_mark() {
    std::size_t length = ahead() == "inline" ? 1 : 0;
    if (ahead(length) == "namespace") {
      while (is_identifier(ahead(length)) || ahead(length) == ":") ++length;
      if (ahead(length) != "{") return false;
      outline_.namespaces.insert(outline_.namespaces.end(), &tokens_[at_], &tokens_[at_ + length]);
    } else if (ahead() == "extern" && ahead(1).starts_with('"') && ahead(2) == "{") {
      length = 2;
    } else if (is_any_of(ahead(), {"public", "protected", "private"}) && ahead(1) == ":") {
      length = 1;
    } else if (ahead() != "}" && ahead() != ";") {
      return false;
    }
    at_ += length + 1;
    return true;
  }

  /// From an opening bracket to past its partner. Returns what lies between.
  TokenSpan skip_brackets() {
    const std::size_t first = at_ + 1;
    int depth = 0;
    do {
      depth += opens(ahead()) ? 1 : closes(ahead()) ? -1 : 0;
    } while (++at_ < tokens_.size() && depth > 0);
    return tokens_.subspan(first, std::max(first, at_ - 1) - first);
  }

  /// Whether the operator `mark` starts here, each of whose characters is a token.
  [[nodiscard]] bool at_operator(std::string_view mark) const {
    return ahead() == mark.substr(0, 1) && ahead(1) == mark.substr(1) &&
           ahead(1).data() == ahead().data() + 1;
  }

  /// The same for '<'. The names of a template's parameters are added to `parameters`, if given. False if it
  /// has no partner, since it or a later one means "less".
  bool skip_angles(Tokens* parameters) {
    bool in_default = false;
    for (int depth = 0; at_ < tokens_.size() && ahead() != ";" && !closes(ahead());) {
      if (opens(ahead())) {
        skip_brackets();
        continue;
      }
      if (depth > 0 && (at_operator("<<") || at_operator("<=") || at_operator(">=") || at_operator("->"))) {
        at_ += 2;
        continue;
      }
      const std::string_view token = tokens_[at_++];
      depth += token == "<" ? 1 : token == ">" ? -1 : 0;
      if (depth == 0) return true;
      if (depth > 1) continue;
      if (token == "=" || token == ",") in_default = token == "=";
      if (parameters != nullptr && !in_default && is_identifier(token) &&
          is_any_of(ahead(), {",", ">", "="}) && !is_any_of(tokens_[at_ - 2], {",", "<"}))
        parameters->push_back(token);
    }
    return false;
  }

  /// Up to the parameters, the body, the initialiser or the end. False if it is not understood.
  bool read_head(Declaration& declared) {
    bool in_bases = false;
    for (std::string_view before; at_ < tokens_.size() && !is_any_of(ahead(), {";", "{", "}", "="});) {
      if (ahead() == "operator") {
        declared.head.push_back(tokens_[at_++]);
        if (ahead() == "(") skip_brackets();
        while (at_ < tokens_.size() && ahead() != "(" && ahead() != ";") ++at_;
        break;
      }
      if (ahead() == "(" && !takes_operand(before) && ahead(1) != "*" && ahead(1) != "&") break;
      in_bases |= ahead() == ":" && ahead(1) != ":" && before != ":";
      if (ahead() == "<") {
        if (!skip_angles(before == "template" ? &declared.template_parameters : nullptr)) return false;
        if (!in_bases && (is_any_of(ahead(), {"{", "=", "final"}) || (ahead() == ":" && ahead(1) != ":")))
          declared.specialized = before;
      } else if (opens(ahead())) {
        // A pointer to a function: its name, and then its parameters.
        const bool pointer = ahead() == "(" && !takes_operand(before);
        for (const std::string_view token : skip_brackets())
          if (pointer) declared.head.push_back(token);
        if (pointer && ahead() == "(") skip_brackets();
      } else {
        declared.head.push_back(tokens_[at_++]);
      }
      before = tokens_[at_ - 1];
    }
    return true;
  }

  Declaration declaration() {
    const std::size_t first = at_;
    Declaration declared;
    const bool fully_specialized = ahead() == "template" && ahead(1) == "<" && ahead(2) == ">";
    const bool understood = read_head(declared);
    const auto has = [&](std::initializer_list<std::string_view> words) {
      return std::any_of(declared.head.begin(), declared.head.end(),
                         [&](std::string_view token) { return is_any_of(token, words); });
    };
    const bool is_class = has({"struct", "class", "union"});
    declared.kind = !understood || has({"enum", "static_assert"}) || (has({"using"}) && has({"namespace"}))
                        ? Declaration::Kind::other
                    : has({"typedef", "using", "namespace", "concept"}) ? Declaration::Kind::type
                    : ahead() == "("                                    ? Declaration::Kind::function
                    : is_class                                          ? Declaration::Kind::type
                                                                        : Declaration::Kind::variable;
    read_rest(declared, is_class);
    at_ = std::max(at_, first + 1);
    declared.tokens.assign(&tokens_[first], tokens_.data() + at_);
    if (fully_specialized && declared.specialized.empty()) declared.specialized = declared.head.back();
    return declared;
  }

  void read_rest(Declaration& declared, bool is_class) {
    const bool function = declared.kind == Declaration::Kind::function;
    const Tokens& head = declared.head;
    for (std::size_t i = 0; i < head.size(); ++i) {
      const std::string_view next = i + 1 < head.size() ? head[i + 1] : ";";
      const bool bases_follow =
          is_class && next == ":" && i + 2 < head.size() && head[i + 2] != ":" && head[i] != ":";
      if (is_any_of(next, {";", ",", "final"}) || bases_follow) declared.names.push_back(head[i]);
      if (bases_follow || next == "final") break;
    }
    while (at_ < tokens_.size() && ahead() != "}") {
      if (!opens(ahead())) {
        const std::string_view token = tokens_[at_++];
        if (token == ";") return;
        if (!function && is_identifier(token) && is_any_of(ahead(), {";", ",", "=", "[", "{"}))
          declared.names.push_back(token);
        continue;
      }
      const bool braces = ahead() == "{";
      const TokenSpan inside = skip_brackets();
      if (!braces) continue;
      if (!function && is_class && !declared.has_body && depth_ < kMaxClassDepth)
        declared.members = Reader(inside, outline_, depth_ + 1).read();
      declared.has_body = true;
      // Braces may also initialise a constructor's members.
      if (function && !is_any_of(ahead(), {",", "{", "catch"})) return;
    }
  }

  TokenSpan tokens_;
  Outline& outline_;
  int depth_;
  std::size_t at_ = 0;
};

bool pairs_up(const Tokens& tokens) {
  int depth = 0;
  for (const std::string_view token : tokens)
    if ((depth += opens(token) ? 1 : closes(token) ? -1 : 0) < 0) return false;
  return depth == 0;
}

}  // namespace

Outline outline_of(std::string_view text) {
  Outline outline;
  Tokens code, of_first_branches, of_other_branches;
  Scanner scanner(text);
  int open_ifs = 0, first_in_else = 0;  // The outermost #if that is past its first branch, or 0.
  bool in_directive = false;
  for (std::string_view before, token; !(token = scanner.next(in_directive && before == "include")).empty();
       before = token) {
    in_directive = in_directive && !scanner.line_ended();
    if (!in_directive && token == "#") {
      in_directive = true;
      outline.directives.emplace_back();
    }
    if (!in_directive) {
      code.push_back(token);
      (first_in_else == 0 ? of_first_branches : of_other_branches).push_back(token);
      continue;
    }
    Tokens& directive = outline.directives.back().tokens;
    directive.push_back(token);
    if (directive.size() != 2) continue;
    if (token.starts_with("if")) ++open_ifs;
    if (token.starts_with("el") && first_in_else == 0) first_in_else = open_ifs;
    if (token == "endif" && open_ifs-- == first_in_else) first_in_else = 0;
  }
  if (pairs_up(code)) {
    outline.declarations = Reader(code, outline, 0).read();
  } else if (pairs_up(of_first_branches)) {
    outline.declarations = Reader(of_first_branches, outline, 0).read();
    outline.declarations.push_back({.tokens = std::move(of_other_branches)});
  } else {
    outline.declarations.push_back({.tokens = std::move(code)});
  }
  return outline;
}

}  // namespace autotune::jit
