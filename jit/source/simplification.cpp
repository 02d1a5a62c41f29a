#include "jit/source/simplification.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "jit/source/edits.hpp"
#include "jit/source/headers.hpp"
#include "jit/source/host_macros.hpp"
#include "jit/source/options.hpp"
#include "jit/source/preprocessor.hpp"
#include "jit/source/scanner.hpp"
#include "jit/source/standard_library.hpp"

namespace autotune::jit {
namespace {

std::string pruned_text(std::string_view text, const WalkedFile& file) {
  Edits edits(text);
  for (std::size_t first = 0, end = 1; first < file.pieces.size(); first = end++) {
    if (file.visits[first] > 0) continue;
    while (end < file.pieces.size() && file.visits[end] == 0) ++end;
    edits.replace({file.pieces[first].front().begin(), file.pieces[end - 1].back().end()},
                  "#error nvcc seems never to take this branch");
  }
  for (const auto& [piece, use, expanded] : file.expansions) edits.replace(use, " " + expanded + " ");
  return edits.apply();
}

/// The index after the operand of the `throw` at `index`.
std::size_t end_of_throw(const Tokens& tokens, std::size_t index) {
  std::size_t end = find_outside(tokens, index, "; : ?");
  while (at(tokens, end) == ":" && at(tokens, end + 1) == ":") end = find_outside(tokens, end + 2, "; : ?");
  return end;
}

/// If a list of attributes begins at `index` and has one that matters and that NVRTC would ignore, its name.
std::string_view ignored_attribute(const Tokens& tokens, std::size_t index) {
  const bool is_standard = tokens[index] == "[" && at(tokens, index + 1) == "[";
  if (!is_standard && (tokens[index] != "__attribute__" || at(tokens, index + 2) != "(")) return {};
  const Tokens list = inside(tokens, index + (is_standard ? 1 : 2));
  for (std::size_t i = 0; i < list.size(); i = past(list, i))
    if (matches(list[i], "vector_size __vector_size__ ms_struct scalar_storage_order cleanup") ||
        (is_standard && among(list[i], "no_unique_address packed aligned mode")))
      return list[i];
  return {};
}

bool is_of_toolkit(const Tokens& tokens, std::size_t index) {
  return at(tokens, index - 1) == ":" &&
         (at(tokens, index - 3) == "thrust" || at(tokens, index - 6) == "cuda");
}

/// Replaces the tokens of one file that NVRTC would take otherwise than nvcc.
class Renamer {
 public:
  Renamer(const Sources& sources, const Words& given, bool prune)
      : sources_(sources), given_(given), prune_(prune) {}

  [[nodiscard]] std::string rewrite(std::string_view text, bool knows_nvrtc) const {
    Edits edits(text);
    for (const Tokens& tokens : split_at_directives(text)) {
      if (tokens[0] == "#" && at(tokens, 1) == "include") {
        rewrite_include({tokens}, edits);
        continue;
      }
      for (std::size_t i = 0; i < tokens.size(); ++i)
        if (!given_.contains(tokens[i]) && !(knows_nvrtc && tokens[i] == "__NVCC__"))
          i = rewrite_token(tokens, i, edits);
    }
    return edits.apply();
  }

 private:
  void rewrite_include(const Directive& directive, Edits& edits) const {
    if (const auto own = directive.own_file(sources_.files.size()))
      if (const std::string& name = sources_.files[*own].toolkit_name; !name.empty())
        edits.replace(directive.subject(), "<" + name + ">");
  }

  /// Returns the index of the last token that it has dealt with.
  std::size_t rewrite_token(const Tokens& tokens, std::size_t index, Edits& edits) const {
    const std::string_view token = tokens[index];
    std::size_t end = index + 1;
    std::string text;
    if (token == "__has_include" && at(tokens, end) == "(" && partner(tokens, end) > end + 1) {
      const std::string_view header = text_of(inside(tokens, end));
      if (is_header_name(header) && is_system_header(header.substr(1, header.size() - 2))) text = "1";
      end = past(tokens, end);
    } else if (const std::string_view name = ignored_attribute(tokens, index); !name.empty()) {
      text = fmt::format("alignas(NVRTC_lacks_the_attribute_{})", name);
      end = past(tokens, token == "[" ? index : end);
    } else if (prune_ && token == "throw" && at(tokens, end) != "(" &&
               end_of_throw(tokens, index) < tokens.size()) {
      text = "autotune_throw()";
      end = end_of_throw(tokens, index);
    } else if ((prune_ && has_own_overloads(token) && !is_of_toolkit(tokens, index)) ||
               token.starts_with("__EDG")) {
      text = std::string(kPrivatePrefix).append(token);
    } else if (token[0] == '_' || token[0] == 'C') {
      text = private_name(token);
    }
    if (text.empty() || text == token) return index;
    const std::string_view replaced = text_of(slice(tokens, index, end));
    if (tokens[0] == "#" && replaced.find('\n') != std::string_view::npos) return index;
    edits.replace(replaced, text);
    return end - 1;
  }

  const Sources& sources_;
  const Words& given_;  ///< The macros that the spec defines.
  bool prune_;
};

}  // namespace

std::vector<std::string> simplified(const Sources& sources, const Words& parameters,
                                    const std::vector<std::string>& options, bool prune) {
  const std::string from_options = macros_of_options(options);
  Words given = parameters;
  for (const Tokens& line : split_at_directives(from_options)) given.insert(at(line, 2));
  const Renamer renamer(sources, given, prune);
  const std::vector<WalkedFile> files = walk(sources, parameters, options);
  std::vector<std::string> texts;
  texts.reserve(files.size());
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::string& text = sources.files[i].text;
    texts.push_back(renamer.rewrite(prune ? pruned_text(text, files[i]) : text, files[i].knows_nvrtc));
  }
  return texts;
}

}  // namespace autotune::jit
