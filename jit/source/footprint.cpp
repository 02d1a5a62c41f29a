// Each rule here refuses what it does not understand. What merely fails to compile in a namespace, such as
// `::name` or a specialisation of a library's template, needs no rule: it is then compiled alone.
#include "jit/source/footprint.hpp"

#include "base/text.hpp"
#include "jit/source/headers.hpp"
#include "jit/source/options.hpp"
#include "jit/source/standard_library.hpp"

namespace autotune::jit {
namespace {

/// These tell where in a program they stand.
constexpr std::string_view kPlaceWords =
    "__COUNTER__ __FILE__ __FILE_NAME__ __BASE_FILE__ __PRETTY_FUNCTION__ __FUNCSIG__ __builtin_FILE "
    "__builtin_FUNCTION __builtin_FUNCSIG source_location typeid";

/// Whether an option affects each kernel by itself, and adds nothing to the source but plain macros.
bool is_local_option(std::string_view option) {
  if (option.find_first_of(";{}") != std::string_view::npos ||
      option.find("operator") != std::string_view::npos)
    return false;
  option.remove_prefix(std::min(option.find_first_not_of('-'), option.size()));
  return matches(
      option,
      "D* U* I* define-macro=* undefine-macro=* include-path=* std=c++14 std=c++17 std=c++20 "
      "use_fast_math ftz=* prec-div=* prec-sqrt=* fmad=* maxrregcount=* restrict w disable-warnings "
      "diag-suppress=* extra-device-vectorization default-device device-int128 "
      "device-as-default-execution-space");
}

/// Adds the names that `declared` may call without a qualifier to `called`.
void note_calls(const Declaration& declared, Words& called) {
  const Tokens& tokens = declared.tokens;
  for (std::size_t i = 0; i < tokens.size(); ++i)
    if (among(at(tokens, i + 1), "( <") && !among(at(tokens, i - 1), ". :") &&
        (declared.head.empty() || tokens[i].data() != declared.head.back().data()))
      called.insert(tokens[i]);
}

class FootprintFinder {
 public:
  FootprintFinder(const Recipe& recipe, const std::vector<Outline>& files, const DeviceCode& code,
                  const Words& included)
      : files_(files), code_(code), included_(included), prelude_(outline_of(recipe.prelude)) {}

  std::optional<Footprint> find() && {
    constexpr std::size_t kMostFiles = 1000;  // Their includes are followed by recursion.
    if (files_.size() > kMostFiles || !code_.kept_signatures.empty() ||
        std::ranges::any_of(code_.mentioned, [](std::string_view word) { return among(word, kPlaceWords); }))
      return std::nullopt;
    if (!read_directives(prelude_) ||
        !std::ranges::all_of(files_, [&](const Outline& file) { return read_directives(file); }))
      return std::nullopt;
    std::erase_if(result_.default_macros,
                  [&](const std::string& name) { return result_.macros.contains(name); });
    list_declarations(prelude_);
    for (std::size_t file = 0; file < files_.size(); ++file) list_declarations(file);
    if (!std::ranges::all_of(kept_, [&](const Declaration* declared) { return read(*declared); }) ||
        declares_after_use() || has_any(namespace_roots_, names_))
      return std::nullopt;
    result_.names.insert(names_.begin(), names_.end());
    return std::move(result_);
  }

 private:
  bool read_directives(const Outline& file) {
    for (std::size_t i = 0; i < file.directives.size(); ++i) {
      const Directive& directive = file.directives[i];
      const std::string_view kind = directive.kind(), subject = directive.subject();
      if (kind == "pragma" && !among(subject, "once unroll nounroll")) return false;
      if (kind.starts_with("include") && !directive.own_file(files_.size()) && !is_settled(directive))
        return false;
      if (!among(kind, "define undef")) continue;
      const bool is_default = guards_default(file.directives, i - 1);
      (is_default ? result_.default_macros : result_.macros).emplace(subject);
      if (kind == "define" && !read_macro(subject, slice(directive.tokens, 3))) return false;
    }
    return true;
  }

  /// Whether an include brings in nothing, because it is left out or its header has been read before.
  [[nodiscard]] bool is_settled(const Directive& include) const {
    const std::string_view header = include.header();
    return !header.empty() && (included_.contains(include.subject()) || is_standard_header(header) ||
                               is_unused_header(header, code_));
  }

  bool read_macro(std::string_view name, const Tokens& body) {
    if (!code_.mentioned.contains(name)) return true;
    append(bodies_[name], body);
    if (body.empty() || std::ranges::any_of(body, is_identifier)) naming_macros_.insert(name);
    int depth = 0;
    for (const std::string_view token : body)
      if ((depth += nesting(token)) < 0) return false;
    return depth == 0 && !has(body, "namespace") && read_code(body);
  }

  /// Lists the declarations that stay, in the order in which the compiler first meets them.
  void list_declarations(std::size_t file) {
    if (listed_.insert(file).second) list_declarations(files_[file]);
  }

  void list_declarations(const Outline& file) {
    auto directive = file.directives.begin();
    const auto include_until = [&](const char* place) {
      for (; directive != file.directives.end() && (place == nullptr || directive->tokens[0].data() < place);
           ++directive)
        if (const auto own = directive->own_file(files_.size())) list_declarations(*own);
    };
    for (const Declaration& declared : file.declarations) {
      if (declared.tokens.empty() || code_.left_out.contains(&declared)) continue;
      include_until(declared.tokens[0].data());
      kept_.push_back(&declared);
    }
    include_until(nullptr);
    for (const std::string_view word : file.namespaces)
      if (!among(word, "inline namespace : ::")) names_.insert(word);
  }

  /// Looks for the statements that reach out of their own scope.
  bool read_code(const Tokens& tokens) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (tokens[i] == "_Pragma" && !at(tokens, i + 2).starts_with("\"unroll")) return false;
      if (tokens[i] == "extern" && at(tokens, i + 1) != "\"C\"" && at(tokens, i - 1) != "__shared__" &&
          !has(slice(tokens, i, find_outside(tokens, i, "; [")), "__shared__"))
        return false;
      if (tokens[i] != "using" || at(tokens, i + 1) != "namespace") continue;
      const Tokens path = slice(tokens, i + 2, index_of(tokens, ";", i));
      if (path.empty() || bodies_.contains(path[0])) return false;
      namespace_roots_.push_back(path[0]);
      result_.used_namespaces.emplace(text_of(path));
    }
    // An alias in a function could give a using-directive any meaning.
    for (std::size_t i = 2; i < tokens.size(); ++i)
      if (tokens[i] == "=" && tokens[i - 2] == "namespace") names_.insert(tokens[i - 1]);
    return true;
  }

  bool read(const Declaration& declared) {
    using enum Declaration::Kind;
    const Tokens head = closure(declared.head, bodies_);
    const bool opened_by_macro = !declared.scope.empty() && !has(declared.namespaces, declared.scope);
    if (declared.is_fragment || opened_by_macro || !read_code(declared.tokens) || has_any(head, "; { ##"))
      return false;
    // An operator would hide the global ones, and a library's templates would no longer find it.
    if (const std::size_t word = index_of(head, "operator"); word < head.size())
      return word < declared.head.size() && at(head, word - 1) == ":";
    if (declared.kind == other && !has(declared.head, "enum"))
      return has(declared.head, "static_assert") || has_sequence(declared.head, {"using", "namespace"});
    if (declared.kind == variable &&
        (has_any(head, "__device__ __constant__ __managed__") || !has_any(head, "const constexpr extern")))
      return false;
    const Tokens names = names_of(declared);
    names_.insert(names.begin(), names.end());
    if (declared.kind == function && !has(head, "__global__")) functions_.push_back(&declared);
    return !names.empty() && std::ranges::none_of(names, [&](std::string_view name) {
      return name.starts_with("__") || naming_macros_.contains(name) ||
             (declared.kind == function && is_customization(name));
    });
  }

  /// The names that it declares, without those that only stand in an initialiser, and with its enumerators.
  static Tokens names_of(const Declaration& declared) {
    const auto holds = [](const Tokens& list, std::string_view token) {
      return std::ranges::any_of(list, [&](std::string_view one) { return one.data() == token.data(); });
    };
    const bool is_enum = has(declared.head, "enum");
    Tokens names;
    std::string_view before;
    for (const std::string_view token : declared.tokens) {
      const bool in_head = holds(declared.head, token);
      const bool declares =
          (is_enum && (among(before, "{ ,") || (in_head && among(before, "enum class struct")))) ||
          (holds(declared.names, token) && !(is_enum && in_head) &&
           (in_head || among(before, ", }") || declared.kind == Declaration::Kind::function));
      if (declares && is_identifier(token) && !among(token, "struct class union enum"))
        names.push_back(token);
      if (!among(token, "* & const")) before = token;
    }
    return names;
  }

  /// Whether a template calls a function that is declared after it. Only lookup by the arguments' types finds
  /// that one, and for a type such as float2 it looks in the global namespace.
  [[nodiscard]] bool declares_after_use() const {
    Words called;
    auto function = functions_.begin();
    for (const Declaration* declared : kept_) {
      if (function != functions_.end() && *function == declared) {
        if (called.contains(declared->head.back())) return true;
        ++function;
      }
      if (has_any(declared->tokens, "template auto")) note_calls(*declared, called);
    }
    // A macro could stand in any template.
    std::map<std::string_view, int> overloads;
    for (const Declaration* declared : functions_) ++overloads[declared->head.back()];
    return std::ranges::any_of(bodies_, [&](const auto& macro) {
      return std::ranges::any_of(macro.second, [&](std::string_view word) {
        return overloads.contains(word) && overloads.at(word) > 1;
      });
    });
  }

  const std::vector<Outline>& files_;
  const DeviceCode& code_;
  const Words& included_;
  Outline prelude_;
  Definitions bodies_;   ///< For each macro that the code uses, all of its definitions.
  Words naming_macros_;  ///< Those of them that are more than a number.
  std::set<std::size_t> listed_;
  std::vector<const Declaration*> kept_;
  std::vector<const Declaration*> functions_;  ///< Those of `kept_`, in its order and without the kernels.
  Words names_;
  Tokens namespace_roots_;  ///< The first word of each using-directive's namespace.
  Footprint result_;
};

}  // namespace

std::optional<Footprint> footprint_of(const Recipe& recipe, const std::vector<Outline>& files,
                                      const DeviceCode& code, const Words& included) {
  if (!recipe.symbols.empty() || !std::ranges::all_of(nvrtc_options(recipe.options), is_local_option))
    return std::nullopt;
  return FootprintFinder(recipe, files, code, included).find();
}

}  // namespace autotune::jit
