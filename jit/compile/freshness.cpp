#include "jit/compile/freshness.hpp"

#include "base/fail.hpp"
#include "jit/source/host_macros.hpp"
#include "jit/source/outline.hpp"
#include "jit/source/standard_library.hpp"

namespace autotune::jit {
namespace {

/// Whether `text` has none of what the first translation could take otherwise than nvcc.
bool meant_the_same(std::string_view text, const Words& parameters) {
  for (const Tokens& piece : split_at_directives(text)) {
    const Directive directive{piece[0] == "#" ? piece : Tokens()};
    if (directive.kind() == "define" && parameters.contains(directive.subject()) &&
        !(piece.size() == 4 && std::ranges::all_of(piece[3], [](char c) { return c >= '0' && c <= '9'; })))
      return false;
    for (const std::string_view word : piece)
      if (among(word,
                "struct class union undef ifdef defined NDEBUG __COUNTER__ __attribute__ __block_size__") ||
          matches(word, "*int64_t *intptr_t *intmax_t int_fast* uint_fast*") || has_own_overloads(word) ||
          among(word, kBinaryMath) || word.starts_with("__has_") || find_host_macro(word).group != nullptr)
        return false;
  }
  return true;
}

bool has_present_meaning(const Binary& binary, const Recipe& recipe) {
  if (binary.provenance.translation >= kTranslationVersion) return true;
  Words parameters;
  for (const Tokens& line : split_at_directives(recipe.prelude)) parameters.insert(at(line, 2));
  return binary.ok() && std::ranges::all_of(recipe.sources->files, [&](const SourceFile& file) {
           return meant_the_same(file.text, parameters);
         });
}

}  // namespace

Provenance provenance_of(const Recipe& recipe, const Toolkit& toolkit) {
  cache::KeyBuilder key("setting 1");
  for (const std::string& folder : toolkit.include_folders) key.add("headers", folder);
  for (const std::string& folder : recipe.include_folders) key.add("folder", folder);
  std::error_code ignored;
  key.add("version", toolkit.headers_version).add("nvcc", toolkit.nvcc);
  key.add("changed",
          toolkit.nvcc.empty() ? 0 : fs::last_write_time(toolkit.nvcc, ignored).time_since_epoch().count());
  for (const char* name :
       {"CPATH", "CPLUS_INCLUDE_PATH", "NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"})
    key.add(name, variable(name));
  return {kTranslationVersion, key.finish()};
}

std::string digest_of_files(const std::vector<std::string>& files) {
  cache::KeyBuilder key("files 1");
  try {
    for (const std::string& file : files) {
      if (!is_plain_file(file)) return {};
      key.add("path", file).add("text", read_file(file, kMaxSourceBytes));
    }
  } catch (const Error&) {
    return {};
  }
  return key.finish();
}

bool is_fresh(const Binary& binary, const Recipe& recipe, const Toolkit& toolkit) {
  const Provenance& made = binary.provenance;
  if (!has_present_meaning(binary, recipe)) return false;
  if (made.nvcc.empty() && binary.outcome != Binary::Outcome::error) return true;
  // Without nvcc, a binary that came from elsewhere is all that there can be.
  if (binary.ok() && toolkit.nvcc.empty()) return seems_fresh(binary, recipe);
  return made.setting == provenance_of(recipe, toolkit).setting &&
         (made.nvcc.empty() || made.files_digest == digest_of_files(made.files));
}

bool seems_fresh(const Binary& binary, const Recipe& recipe) {
  const Provenance& made = binary.provenance;
  if (made.nvcc.empty() || !is_plain_file(made.nvcc)) return has_present_meaning(binary, recipe);
  const std::string digest = digest_of_files(made.files);
  return digest.empty() || digest == made.files_digest;
}

}  // namespace autotune::jit
