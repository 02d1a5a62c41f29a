// Decides a source's conditions, follows its includes and notes its macros.
#include "jit/source/conditions.hpp"
#include "jit/source/headers.hpp"
#include "tuner/parse/parsed_source.hpp"

namespace autotune::parse {
namespace {

constexpr int kDeepestIncludes = 200;

/// A draft is for no GPU or toolkit in particular, so it takes recent ones.
constexpr std::string_view kOfCompiler =
    "#define __CUDACC__ 1\n#define __CUDA_ARCH__ 900\n#define __cplusplus 201703L\n"
    "#define __CUDACC_VER_MAJOR__ 13\n#define __CUDACC_VER_MINOR__ 0\n";

/// Whether `both`, which is `token` with what touches it, is or begins a number, an operator or a built-in.
bool is_one_token(std::string_view token, std::string_view both) {
  const std::string_view next = both.substr(token.size());
  if (token[0] >= '0' && token[0] <= '9')
    return next == "." || token.back() == '.' || token.back() == '-' || (next == "-" && token.back() == 'e');
  return (among(token, "blockIdx blockDim threadIdx gridDim") && next == ".") ||
         (token.size() > 1 && token.back() == '.' && among(next, "x y z")) ||
         among(both, ":: -> == != <= >= += -= *= /= |= &= ^= ++ -- && || << <<<");
}

/// The scanner gives `+=`, `1.5f` and `blockIdx.x` in parts, and this puts them together.
Tokens with_parts_joined(const Tokens& parts) {
  Tokens tokens;
  for (const std::string_view part : parts) {
    const std::string_view last = at(tokens, tokens.size() - 1);
    if (jit::touches(last, part) && is_one_token(last, {last.begin(), part.end()}))
      tokens.back() = {last.begin(), part.end()};
    else
      tokens.push_back(part);
  }
  return tokens;
}

class Preprocessor {
 public:
  Preprocessor(const jit::Sources& sources, std::string_view given) : files_(sources.files) {
    for (const Tokens& line : jit::split_at_directives(kOfCompiler)) known_.emplace(line[2], line);
    read_text(given, 0);
    read(0, 0);
  }

  Preprocessed result;

 private:
  /// An open #if is in the branch that it takes, has taken none yet, or will take no more.
  enum class Branch { taken, waiting, done };

  void read(std::size_t file, int depth) {
    if (depth < kDeepestIncludes && files_[file].toolkit_name.empty() && visited_.insert(file).second)
      read_text(files_[file].text, depth);
  }

  void read_text(std::string_view text, int depth) {
    for (const Tokens& piece : jit::split_at_directives(text)) {
      const Tokens tokens = with_parts_joined(piece);
      if (tokens[0] == "#")
        obey({piece}, slice(tokens, 2), depth);
      else if (active())
        append(result.tokens, tokens);
      else
        skip(tokens, false);
    }
  }

  [[nodiscard]] bool active() const { return branches_.empty() || branches_.back() == Branch::taken; }

  void skip(const Tokens& tokens, bool tested) {
    const char* const place = at(result.tokens, result.tokens.size() - 1).data();
    for (std::size_t i = 0; i < tokens.size(); ++i)
      if (is_identifier(tokens[i]) && !has(slice(tokens, i < 2 ? 0 : i - 2, i + 1), "defined"))
        result.skipped.insert({place, {tokens[i], tested}});
  }

  /// A condition that is not understood counts as true.
  bool holds(const jit::Directive& condition) {
    const auto lookup = [&](std::string_view name) -> jit::MacroState {
      if (const auto [group, line] = jit::find_host_macro(name);
          !line.empty() && !among(group->name, "param posix") && !known_.contains(name))
        known_.emplace(name, jit::split_at_directives(line).front());
      const auto found = known_.find(name);
      return found != known_.end() ? jit::MacroState{true, &found->second} : jit::MacroState();
    };
    return jit::holds(condition, lookup).value_or(true);
  }

  /// `rest` is what follows the directive's kind, with its parts joined.
  void obey(const jit::Directive& directive, const Tokens& rest, int depth) {
    const std::string_view kind = directive.kind(), subject = directive.subject();
    if (among(kind, "if elif")) skip(rest, true);
    if (among(kind, "if ifdef ifndef")) {
      const bool taken = active() && holds(directive);
      branches_.push_back(!active() ? Branch::done : taken ? Branch::taken : Branch::waiting);
    } else if (among(kind, "elif else") && !branches_.empty()) {
      if (branches_.back() != Branch::waiting)
        branches_.back() = Branch::done;
      else if (kind == "else" || holds(directive))
        branches_.back() = Branch::taken;
    } else if (kind == "endif" && !branches_.empty()) {
      branches_.pop_back();
    } else if (active() && !rest.empty()) {
      if (among(kind, "define undef")) known_.erase(subject);
      if (kind == "define") known_.emplace(subject, directive.tokens);
      if (kind == "define") define(subject, slice(rest, 1));
      if (kind == "pragma" && subject == "unroll") skip(slice(rest, 1), true);
      if (kind == "include") include(directive, depth);
    }
  }

  void define(std::string_view name, const Tokens& rest) {
    if (at(rest, 0) != "(" || !jit::touches(name, rest[0])) {
      result.macros.emplace(name, rest);
      return;
    }
    result.macro_lines[name] = rest;
    Tokens& body = result.function_macros[name] = slice(rest, past(rest, 0));
    for (const std::string_view parameter : inside(rest, 0))
      if (parameter != ",") std::erase(body, parameter);
  }

  void include(const jit::Directive& directive, int depth) {
    if (const auto own = directive.own_file(files_.size())) return read(*own, depth + 1);
    const std::string_view header = directive.header(), written = directive.subject();
    if (!header.empty() && written[0] == '"' && !jit::is_known_header(header) &&
        !has(result.missing, written))
      result.missing.push_back(written);
  }

  const std::vector<jit::SourceFile>& files_;
  std::map<std::string_view, jit::Macro> known_;  ///< The macros as conditions see them.
  std::set<std::size_t> visited_;
  std::vector<Branch> branches_;
};

}  // namespace

Tokens Preprocessed::expanded(std::string_view name, const Tokens& list) const {
  const Tokens& line = definition(macro_lines, name);
  const std::vector<Tokens> parameters = split_list(inside(line, 0)), arguments = split_list(list);
  Definitions given;
  for (std::size_t i = 0; i < std::min(parameters.size(), arguments.size()); ++i)
    given[at(parameters[i], 0)] = arguments[i];
  Tokens text;
  for (const std::string_view token : slice(line, past(line, 0)))
    append(text, given.contains(token) ? given.at(token) : Tokens{token});
  return text;
}

Preprocessed preprocess(const jit::Sources& sources, std::string_view given) {
  return Preprocessor(sources, given).result;
}

}  // namespace autotune::parse
