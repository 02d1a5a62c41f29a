#include "jit/source/declarations.hpp"

#include <span>

#include "base/text.hpp"

namespace autotune::jit {
namespace {

using TokenSpan = std::span<const std::string_view>;

constexpr int kMaxClassDepth = 16;

/// Whether brackets after `word` hold something other than a function's parameters.
bool takes_operand(std::string_view word) {
  return word.starts_with('_') ? word.starts_with("__") ? word.ends_with("__") || word == "__declspec"
                                                        : word.starts_with("_CCCL") || word == "_Pragma"
                               : is_any_of(word, {"alignas", "decltype", "requires", "explicit", "sizeof"});
}

bool is_attribute(std::string_view word) {
  return is_any_of(word, {"__attribute__", "__align__", "alignas"});
}

/// Whether it is a macro such as LIB_BEGIN_NAMESPACE, given "BEGIN".
bool is_namespace_macro(std::string_view word, std::string_view end) {
  return word.find("NAMESPACE") != std::string_view::npos && word.find(end) != std::string_view::npos &&
         is_identifier(word);
}

/// Reads the declarations of one scope. Its tokens' brackets must pair up.
class Reader {
 public:
  Reader(TokenSpan tokens, Tokens& namespaces, int depth)
      : tokens_(tokens), namespaces_(namespaces), depth_(depth) {}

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

  [[nodiscard]] bool at_namespace_macro() const {
    return (is_namespace_macro(ahead(), "BEGIN") || is_namespace_macro(ahead(), "END")) && ahead(1) != "(";
  }

  /// Whether a declaration ends here at the latest, as the use of a macro does that has no semicolon.
  [[nodiscard]] bool at_scope_edge() const {
    const bool opening = ahead(ahead() == "inline" ? 1 : 0) == "namespace";
    return at_namespace_macro() || (opening && at_ > start_ && tokens_[at_ - 1] != "using");
  }

  /// A namespace, an extern "C" block or an access label changes nothing about what it holds.
  bool skip_scope_mark() {
    std::size_t length = ahead() == "inline" ? 1 : 0;
    if (ahead(length) == "namespace") {
      while (is_identifier(ahead(length)) || ahead(length) == ":") ++length;
      if (ahead(length) != "{") return false;
      namespaces_.insert(namespaces_.end(), &tokens_[at_], &tokens_[at_ + length]);
      scopes_.push_back(ahead() == "namespace" && length > 1 ? ahead(1) : "");
    } else if (ahead() == "extern" && ahead(1).starts_with('"') && ahead(2) == "{") {
      length = 2;
      scopes_.emplace_back();
    } else if (is_any_of(ahead(), {"public", "protected", "private"}) && ahead(1) == ":") {
      length = 1;
    } else if (at_namespace_macro() && is_namespace_macro(ahead(), "BEGIN")) {
      scopes_.push_back(ahead());
    } else if (at_namespace_macro() || ahead() == "}") {
      if (!scopes_.empty()) scopes_.pop_back();
    } else if (ahead() != ";") {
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
      if (at_scope_edge()) break;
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
    start_ = at_;
    Declaration declared;
    if (!scopes_.empty()) declared.scope = scopes_.front();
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
    at_ = std::max(at_, start_ + 1);
    declared.tokens.assign(&tokens_[start_], tokens_.data() + at_);
    if (fully_specialized && declared.specialized.empty()) declared.specialized = declared.head.back();
    return declared;
  }

  void read_rest(Declaration& declared, bool is_class) {
    const bool function = declared.kind == Declaration::Kind::function;
    Tokens head = declared.head;
    std::erase_if(head, is_attribute);
    const bool alias = ahead() == "=" && std::find(head.begin(), head.end(), "using") != head.end();
    for (std::size_t i = 0; i < head.size(); ++i) {
      const std::string_view next = i + 1 < head.size() ? head[i + 1] : ";";
      const bool bases_follow =
          is_class && next == ":" && i + 2 < head.size() && head[i + 2] != ":" && head[i] != ":";
      if (is_any_of(next, {";", ",", "final"}) || bases_follow) declared.names.push_back(head[i]);
      if (bases_follow || next == "final") break;
    }
    bool second_head = false;  // The branches of an #if may each begin the kernel, under another name.
    while (at_ < tokens_.size() && ahead() != "}" && !at_scope_edge()) {
      if (!opens(ahead())) {
        const std::string_view token = tokens_[at_++];
        if (token == ";") return;
        second_head |= token == "__global__";
        const bool ends_name = function
                                   ? second_head && ahead() == "(" && !takes_operand(token)
                                   : is_any_of(ahead(), {";", ",", "=", "[", "{"}) || is_attribute(ahead());
        if (ends_name && !alias && is_identifier(token)) declared.names.push_back(token);
        continue;
      }
      const bool braces = ahead() == "{";
      const TokenSpan inside = skip_brackets();
      if (!braces) continue;
      if (!function && is_class && !declared.has_body && depth_ < kMaxClassDepth)
        declared.members = Reader(inside, namespaces_, depth_ + 1).read();
      declared.has_body = true;
      // Braces may also initialise a constructor's members.
      if (function && !is_any_of(ahead(), {",", "{", "catch"})) return;
    }
  }

  TokenSpan tokens_;
  Tokens& namespaces_;
  int depth_;
  std::size_t at_ = 0;
  std::size_t start_ = 0;  ///< Of the declaration that is being read.
  Tokens scopes_;
};

}  // namespace

std::vector<Declaration> read_declarations(const Tokens& tokens, Tokens& namespaces) {
  return Reader(tokens, namespaces, 0).read();
}

}  // namespace autotune::jit
