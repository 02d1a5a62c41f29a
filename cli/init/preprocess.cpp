// Decides a source's conditions, follows its includes and notes its macros.
#include "base/fail.hpp"
#include "cli/init/parsed_source.hpp"
#include "jit/source/headers.hpp"
#include "tuner/expr/expression.hpp"

namespace autotune::init {
namespace {

constexpr std::size_t kMaxFiles = 200;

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

/// Whether `header` comes with the compiler, though people may include it with quotes.
bool comes_with_toolkit(std::string_view header) {
  return jit::is_standard_header(header) || matches(header, "cub/* cuda/* thrust/*") ||
         among(
             header.substr(0, header.find('.')),
             "cuda cuda_runtime cuda_runtime_api cuda_fp16 cuda_bf16 cuda_fp8 cooperative_groups mma "
             "device_launch_parameters device_functions math_constants vector_types cublas_v2 curand_kernel");
}

class Preprocessor {
 public:
  explicit Preprocessor(const jit::Sources& sources) : files_(sources.files) { read(0); }

  Preprocessed result;

 private:
  /// An open #if is in the branch that it takes, has taken none yet, or will take no more.
  enum class Branch { taken, waiting, done };

  void read(std::size_t file) {
    if (visited_.size() >= kMaxFiles || !visited_.insert(file).second) return;
    for (const Tokens& piece : jit::split_at_directives(files_[file].text)) {
      const Tokens tokens = with_parts_joined(piece);
      if (tokens[0] == "#")
        obey({tokens});
      else if (active())
        append(result.tokens, tokens);
      else
        skip(tokens, false);
    }
  }

  [[nodiscard]] bool active() const { return branches_.empty() || branches_.back() == Branch::taken; }

  [[nodiscard]] bool defined(std::string_view name) const {
    return result.macros.contains(name) || result.function_macros.contains(name) ||
           among(name, "__CUDACC__ __CUDA_ARCH__ __cplusplus");
  }

  void skip(const Tokens& tokens, bool tested) {
    const char* const place = at(result.tokens, result.tokens.size() - 1).data();
    for (std::size_t i = 0; i < tokens.size(); ++i)
      if (is_identifier(tokens[i]) && !has(slice(tokens, i < 2 ? 0 : i - 2, i + 1), "defined"))
        result.skipped.insert({place, {tokens[i], tested}});
  }

  /// Evaluates the condition of an #if as an expression of a spec. One that is not understood counts as true.
  [[nodiscard]] bool holds(const Tokens& condition) const {
    std::string text;
    for (std::size_t i = 0; i < condition.size(); ++i) {
      std::string word(condition[i]);
      if (word == "defined") {
        word = defined(at(condition, at(condition, i + 1) == "(" ? i + 2 : i + 1)) ? "1" : "0";
        i = past(condition, i + 1) - 1;
      } else if (result.macros.contains(word)) {
        word = joined(result.macros.at(word), " ");
      } else if (is_identifier(word)) {
        word = defined(word) ? "999999" : "0";
      }
      text += (word == "&&" ? "and" : word == "||" ? "or" : word == "!" ? "not" : word) + " ";
    }
    try {
      return tuner::Expression(text, "#if", {}).evaluate({}).truth();
    } catch (const Error&) {
      return true;
    }
  }

  void obey(const jit::Directive& directive) {
    const std::string_view kind = directive.kind(), subject = directive.subject();
    const Tokens rest = slice(directive.tokens, 2);
    if (among(kind, "if elif")) skip(rest, true);
    if (among(kind, "if ifdef ifndef")) {
      const bool taken = kind == "if" ? holds(rest) : defined(subject) == (kind == "ifdef");
      branches_.push_back(!active() ? Branch::done : taken ? Branch::taken : Branch::waiting);
    } else if (among(kind, "elif else") && !branches_.empty()) {
      if (branches_.back() != Branch::waiting)
        branches_.back() = Branch::done;
      else if (kind == "else" || holds(rest))
        branches_.back() = Branch::taken;
    } else if (kind == "endif" && !branches_.empty()) {
      branches_.pop_back();
    } else if (active() && !rest.empty()) {
      if (kind == "define") define(subject, slice(rest, 1));
      if (kind == "pragma" && subject == "unroll") skip(slice(rest, 1), true);
      if (kind == "include") include(directive);
    }
  }

  void define(std::string_view name, const Tokens& rest) {
    if (at(rest, 0) != "(" || !jit::touches(name, rest[0])) {
      result.macros.emplace(name, rest);
      return;
    }
    Tokens& body = result.function_macros[name] = slice(rest, past(rest, 0));
    for (const std::string_view parameter : inside(rest, 0)) std::erase(body, parameter);
  }

  void include(const jit::Directive& directive) {
    if (const auto own = directive.own_file(files_.size())) return read(*own);
    const std::string_view header = directive.header(), written = directive.subject();
    if (!header.empty() && written[0] == '"' && !comes_with_toolkit(header) &&
        !jit::is_sample_helper(header) && !has(result.missing, written))
      result.missing.push_back(written);
  }

  const std::vector<jit::SourceFile>& files_;
  std::set<std::size_t> visited_;
  std::vector<Branch> branches_;
};

}  // namespace

Preprocessed preprocess(const jit::Sources& sources) { return Preprocessor(sources).result; }

}  // namespace autotune::init
