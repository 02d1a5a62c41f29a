#include <set>

#include "base/fail.hpp"
#include "cli/init/outline.hpp"
#include "jit/source/headers.hpp"
#include "jit/source/scanner.hpp"
#include "tuner/expr/expression.hpp"

namespace autotune::tuner::draft {
namespace {

constexpr std::size_t kMaxFileBytes = std::size_t{16} << 20;
constexpr std::size_t kMaxFiles = 200;

/// Whether `next`, which touches `token`, belongs to it.
bool continues(const std::string& token, std::string_view next) {
  if (token[0] >= '0' && token[0] <= '9')
    return next == "." || token.back() == '.' || token.back() == '-' || (next == "-" && token.back() == 'e');
  const std::string both = token + std::string(next);
  if (among(both.substr(0, both.find('.')), "blockIdx blockDim threadIdx gridDim") && next == ".")
    return true;
  return (token.size() > 1 && token.back() == '.' && among(next, "x y z")) ||
         among(both, ":: -> == != <= >= += -= *= /= |= &= ^= ++ -- && || << <<<");
}

std::vector<Tokens> logical_lines(std::string_view text) {
  std::vector<Tokens> lines(1);
  jit::Scanner scanner(text);
  const char* last = text.data();
  for (std::string_view token = scanner.next(); !token.empty(); token = scanner.next()) {
    const bool touches = token.data() == last;
    last = token.data() + token.size();
    if (scanner.line_ended()) lines.emplace_back();
    Tokens& line = lines.back();
    const bool takes_arguments = line.size() == 3 && line[0] == "#" && line[1] == "define" && token == "(";
    if (touches && !line.empty() && (takes_arguments || continues(line.back(), token)))
      line.back() += token;
    else
      line.emplace_back(token);
  }
  return lines;
}

/// People write these in quotes too.
bool comes_with_toolkit(std::string_view header) {
  return jit::is_standard_header(header) || among(header.substr(0, header.find('/')), "cub cuda thrust") ||
         among(
             header.substr(0, header.find('.')),
             "cuda cuda_runtime cuda_runtime_api cuda_fp16 cuda_bf16 cuda_fp8 cooperative_groups mma "
             "device_launch_parameters device_functions math_constants vector_types cublas_v2 curand_kernel");
}

class Preprocessor {
 public:
  void read(const fs::path& path) {
    std::error_code ignored;
    if (files_.size() >= kMaxFiles || !files_.insert(fs::weakly_canonical(path, ignored)).second) return;
    for (const Tokens& line : logical_lines(read_text(path, kMaxFileBytes))) {
      if (at(line, 0) == "#")
        directive(at(line, 1), slice(line, 2, line.size()), path.parent_path());
      else if (active())
        result.tokens.insert(result.tokens.end(), line.begin(), line.end());
      else
        set_aside(line, false);
    }
  }

  Preprocessed result;

 private:
  enum class Branch { taken, waiting, done };

  [[nodiscard]] bool active() const { return branches_.empty() || branches_.back() == Branch::taken; }

  [[nodiscard]] bool defined(std::string_view name) const {
    return result.macros.contains(name) || result.function_macros.contains(name) ||
           among(name, "__CUDACC__ __CUDA_ARCH__ __cplusplus");
  }

  void set_aside(const Tokens& tokens, bool tested) {
    for (std::size_t i = 0; i < tokens.size(); ++i)
      if (is_identifier(tokens[i]) && !has(slice(tokens, i < 2 ? 0 : i - 2, i + 1), "defined"))
        result.asides.push_back({result.tokens.size(), tokens[i], tested});
  }

  /// A condition that is not understood counts as true.
  [[nodiscard]] bool holds(const Tokens& condition) const {
    std::string text;
    for (std::size_t i = 0; i < condition.size(); ++i) {
      std::string word = condition[i];
      if (word == "defined") {
        const bool bracketed = at(condition, i + 1) == "(";
        word = defined(at(condition, i + (bracketed ? 2 : 1))) ? "1" : "0";
        i += bracketed ? 3 : 1;
      } else if (const auto macro = result.macros.find(word); macro != result.macros.end()) {
        word = joined(macro->second, " ");
      } else if (is_identifier(word)) {
        word = defined(word) ? "999999" : "0";
      }
      text += (word == "&&" ? "and" : word == "||" ? "or" : word == "!" ? "not" : word) + " ";
    }
    try {
      return Expression(text, "#if", {}).evaluate({}).truth();
    } catch (const Error&) {
      return true;
    }
  }

  void directive(std::string_view name, const Tokens& rest, const fs::path& folder) {
    if (among(name, "if elif")) set_aside(rest, true);
    if (among(name, "if ifdef ifndef")) {
      const bool taken = name == "if" ? holds(rest) : defined(at(rest, 0)) == (name == "ifdef");
      branches_.push_back(!active() ? Branch::done : taken ? Branch::taken : Branch::waiting);
    } else if (among(name, "elif else") && !branches_.empty()) {
      if (branches_.back() != Branch::waiting)
        branches_.back() = Branch::done;
      else if (name == "else" || holds(rest))
        branches_.back() = Branch::taken;
    } else if (name == "endif" && !branches_.empty()) {
      branches_.pop_back();
    } else if (active() && !rest.empty()) {
      apply(name, rest, folder);
    }
  }

  void apply(std::string_view name, const Tokens& rest, const fs::path& folder) {
    const std::string& first = rest[0];
    std::error_code ignored;
    if (name == "define" && first.ends_with('(')) {
      const std::size_t close = find_outside(rest, 1, ")");
      Tokens body = slice(rest, close + 1, rest.size());
      for (const std::string& parameter : slice(rest, 1, close)) std::erase(body, parameter);
      result.function_macros[first.substr(0, first.size() - 1)] = std::move(body);
    } else if (name == "define") {
      result.macros.emplace(first, slice(rest, 1, rest.size()));
    } else if (name == "pragma" && first == "unroll") {
      set_aside(slice(rest, 1, rest.size()), true);
    } else if (name == "include" && first.size() > 2 && first[0] == '"') {
      const std::string header = first.substr(1, first.size() - 2);
      if (fs::is_regular_file(folder / header, ignored))
        read(folder / header);
      else if (!comes_with_toolkit(header) && !jit::is_sample_helper(header) && !has(result.missing, first))
        result.missing.push_back(first);
    }
  }

  std::set<fs::path> files_;
  std::vector<Branch> branches_;
};

}  // namespace

Preprocessed preprocess(const fs::path& source) {
  Preprocessor preprocessor;
  preprocessor.read(source);
  return std::move(preprocessor.result);
}

}  // namespace autotune::tuner::draft
