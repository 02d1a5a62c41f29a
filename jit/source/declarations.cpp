// Finds where each declaration begins and ends, and what it declares.
#include "base/text.hpp"
#include "jit/source/outline.hpp"

namespace autotune::jit {
namespace {

// These keep the time and memory linear in the size of a source, however deeply it nests.
constexpr int kMaxClassDepth = 16;
constexpr std::size_t kMaxNamespaceDepth = 64;

/// Whether brackets after `word` hold something other than a function's parameters.
bool takes_operand(std::string_view word) {
  if (word.starts_with("__")) return word.ends_with("__") || word == "__declspec";
  return word.starts_with("_CCCL") || among(word, "_Pragma alignas decltype requires explicit sizeof");
}

/// Whether `word` is a macro such as LIB_BEGIN_NAMESPACE, where `edge` is "BEGIN" or "END".
bool is_namespace_macro(std::string_view word, std::string_view edge) {
  return word.find("NAMESPACE") != std::string_view::npos && word.find(edge) != std::string_view::npos &&
         is_identifier(word);
}

bool is_class(const Tokens& head) { return has_any(head, "struct class union"); }

Declaration::Kind kind_of(const Tokens& head, bool parameters_follow) {
  using enum Declaration::Kind;
  if (has_any(head, "enum static_assert") || (has(head, "using") && has(head, "namespace"))) return other;
  if (has_any(head, "typedef using namespace concept")) return type;
  return parameters_follow ? function : is_class(head) ? type : variable;
}

/// The last word of `head` and each word before a comma, or else the name of a class that has bases.
Tokens names_in(Tokens head) {
  Tokens names;
  const bool may_have_bases = is_class(head);
  std::erase_if(
      head, [](std::string_view word) { return is_attribute(word) || among(word, "struct class union"); });
  if (head == Tokens{"typedef"}) return {};
  for (std::size_t i = 0; i < head.size(); ++i) {
    const std::string_view next = at(head, i + 1);
    const bool bases_follow =
        may_have_bases && next == ":" && i + 2 < head.size() && head[i + 2] != ":" && head[i] != ":";
    if (next.empty() || among(next, "; , final") || bases_follow) names.push_back(head[i]);
    if (bases_follow || next == "final") break;
  }
  return names;
}

/// Reads the declarations of a file, or the members of a class that lies inside `depth - 1` others.
class DeclarationReader {
 public:
  DeclarationReader(const Tokens& tokens, int depth) : tokens_(tokens), depth_(depth) {}

  Outline read() && {
    while (at_ < tokens_.size())
      if (!skip_scope_mark()) outline_.declarations.push_back(read_declaration());
    return std::move(outline_);
  }

 private:
  /// A namespace or an extern "C" block that is open.
  struct Scope {
    std::string_view name;    ///< What Declaration::scope becomes if this is the outermost.
    std::size_t outer_names;  ///< How many of `namespaces_` belong to the scopes around it.
  };

  [[nodiscard]] std::string_view ahead(std::size_t steps = 0) const { return at(tokens_, at_ + steps); }

  [[nodiscard]] bool at_namespace_macro() const {
    return (is_namespace_macro(ahead(), "BEGIN") || is_namespace_macro(ahead(), "END")) && ahead(1) != "(";
  }

  /// Whether a namespace opens or closes here. That ends even the use of a macro that has no semicolon.
  [[nodiscard]] bool at_scope_edge() const {
    const bool opening = ahead(ahead() == "inline" ? 1 : 0) == "namespace";
    return at_namespace_macro() || (opening && at_ > start_ && tokens_[at_ - 1] != "using");
  }

  /// Steps over the start or end of a scope, an access label or a lone semicolon. False if none is here.
  bool skip_scope_mark() {
    std::size_t length = ahead() == "inline" ? 1 : 0;
    if (ahead(length) == "namespace") {
      while (is_identifier(ahead(length)) || among(ahead(length), ": ::")) ++length;
      if (ahead(length) != "{") return false;
      scopes_.push_back({ahead() == "namespace" && length > 1 ? ahead(1) : "", namespaces_.size()});
      for (const std::string_view word : slice(tokens_, at_, at_ + length)) {
        outline_.namespaces.push_back(word);
        if (!among(word, "inline namespace : ::")) namespaces_.push_back(word);
      }
    } else if (ahead() == "extern" && ahead(1).starts_with('"') && ahead(2) == "{") {
      length = 2;
      scopes_.push_back({"", namespaces_.size()});
    } else if (among(ahead(), "public protected private") && ahead(1) == ":") {
      length = 1;
    } else if (at_namespace_macro() && is_namespace_macro(ahead(), "BEGIN")) {
      scopes_.push_back({ahead(), namespaces_.size()});
    } else if (!at_namespace_macro() && !among(ahead(), "} ;")) {
      return false;
    } else if (ahead() != ";" && !scopes_.empty()) {
      namespaces_.resize(scopes_.back().outer_names);
      scopes_.pop_back();
    }
    at_ += length + 1;
    return true;
  }

  /// Steps over one token, or over a pair of brackets with all that they hold.
  void step() { at_ = past(tokens_, at_); }

  /// Steps from a '<' to past its '>', and adds the names of a template's parameters to `parameters`, if that
  /// is given. False if there is no '>', because this '<' or a later one means "less".
  bool skip_angles(Tokens* parameters) {
    bool in_default = false;
    for (int depth = 0; at_ < tokens_.size() && ahead() != ";" && nesting(ahead()) >= 0;) {
      const std::string_view token = ahead();
      step();
      if (depth > 0 && token.size() == 1 && ahead().size() == 1 && touches(token, ahead()) &&
          among({token.data(), 2}, "<< <= >= ->")) {
        step();
        continue;
      }
      depth += token == "<" ? 1 : token == ">" ? -1 : 0;
      if (depth == 0) return true;
      if (depth > 1) continue;
      if (among(token, "= ,")) in_default = token == "=";
      if (parameters != nullptr && !in_default && is_identifier(token) && among(ahead(), ", > =") &&
          !among(tokens_[at_ - 2], ", <"))
        parameters->push_back(token);
    }
    return false;
  }

  /// Reads up to the parameters, the body, the initialiser or the end. False if the head is not understood.
  bool read_head(Declaration& declared) {
    bool in_bases = false;
    for (std::string_view before; at_ < tokens_.size() && !among(ahead(), "; { } =") && !at_scope_edge();
         before = tokens_[at_ - 1]) {
      if (ahead() == "operator") {
        declared.head.push_back(tokens_[at_++]);
        if (ahead() == "(") step();
        while (at_ < tokens_.size() && !among(ahead(), "( ;")) ++at_;
        break;
      }
      in_bases |= ahead() == ":" && ahead(1) != ":" && before != ":";
      if (ahead() == "<") {
        if (!skip_angles(before == "template" ? &declared.template_parameters : nullptr)) return false;
        if (!in_bases && (among(ahead(), "{ = final") || (ahead() == ":" && ahead(1) != ":")))
          declared.specialized = before;
      } else if (ahead() == "(" && !takes_operand(before)) {
        if (!among(ahead(1), "* &")) break;
        // This is a pointer to a function, with its name in one pair of brackets and parameters in the next.
        append(declared.head, inside(tokens_, at_));
        step();
        if (ahead() == "(") step();
      } else {
        if (nesting(ahead()) <= 0) declared.head.push_back(ahead());
        step();
      }
    }
    return true;
  }

  /// Reads from the end of the head to the end of the declaration, for its members and its further names.
  void read_rest(Declaration& declared) {
    const bool function = declared.kind == Declaration::Kind::function;
    const bool alias = ahead() == "=" && has(declared.head, "using");
    bool second_head = false;  // The branches of an #if may each begin the kernel, under another name.
    bool in_value = false;
    while (at_ < tokens_.size() && ahead() != "}" && !at_scope_edge()) {
      const std::string_view token = ahead();
      if (token == "{" && !function && !declared.has_body && is_class(declared.head) &&
          depth_ < kMaxClassDepth)
        declared.members = DeclarationReader(inside(tokens_, at_), depth_ + 1).read().declarations;
      step();
      declared.has_body |= token == "{";
      // Braces end a function, unless they only initialise one of a constructor's members.
      if (token == ";" || (token == "{" && function && !among(ahead(), ", { catch"))) return;
      second_head |= token == "__global__";
      const bool ends_name = function ? second_head && ahead() == "(" && !takes_operand(token)
                                      : among(ahead(), "; , = [ {") || is_attribute(ahead());
      if (among(token, "= ,")) in_value = token == "=" && !function;
      if (ends_name && !alias && !in_value && is_identifier(token)) declared.names.push_back(token);
    }
  }

  Declaration read_declaration() {
    start_ = at_;
    Declaration declared;
    if (!scopes_.empty()) declared.scope = scopes_.front().name;
    const bool fully_specialized = ahead() == "template" && ahead(1) == "<" && ahead(2) == ">";
    if (read_head(declared)) declared.kind = kind_of(declared.head, ahead() == "(");
    declared.names = names_in(declared.head);
    read_rest(declared);
    at_ = std::max(at_, start_ + 1);
    declared.tokens = slice(tokens_, start_, at_);
    declared.namespaces = slice(namespaces_, 0, kMaxNamespaceDepth);
    if (fully_specialized && declared.specialized.empty()) declared.specialized = declared.head.back();
    return declared;
  }

  const Tokens& tokens_;
  int depth_;
  std::size_t at_ = 0;
  std::size_t start_ = 0;  ///< Where the declaration began that is being read.
  std::vector<Scope> scopes_;
  Tokens namespaces_;  ///< The names of the namespaces that are open.
  Outline outline_;
};

}  // namespace

Outline outline_of_code(const Tokens& code) { return DeclarationReader(code, 0).read(); }

}  // namespace autotune::jit
