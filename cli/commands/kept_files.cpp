#include "cli/commands/kept_files.hpp"

#include "base/text.hpp"
#include "base/write_file.hpp"
#include "cache/file.hpp"
#include "jit/compile/compiler.hpp"
#include "jit/compile/nvcc.hpp"
#include "tuner/formats/destination.hpp"

namespace autotune::cli {
namespace {

/// At most `limit` characters of `text`, with "_" for each that is not safe in a file's name or in a shell.
std::string safe_name(std::string_view text, std::size_t limit) {
  std::string name(text.substr(0, limit));
  std::ranges::replace_if(
      name, [](char c) { return !is_identifier_char(c) && c != '='; }, '_');
  return name;
}

/// The digest tells apart variants whose names `safe_name` makes equal, and versions of a source.
std::string variant_stem(const tuner::Spec& spec, const tuner::VariantCompile& compile) {
  const std::string config = tuner::config_text(spec, compile.config);
  const std::string digest = cache::digest(compile.key.recipe + compile.key.compiler + config);
  return fmt::format("{}-{}-{}-{}", safe_name(spec.name, 40), safe_name(config, 100), compile.key.target,
                     cache::short_digest(digest));
}

/// The number of one of the user's files, or else the name of a header that autotune supplies.
std::string header_label(const std::string& name) {
  const fs::path path(name);
  if (path.parent_path() == fs::path(jit::virtual_path(0)).parent_path())
    return safe_name(path.filename().string(), 40);
  return fmt::format("{}-{}", safe_name(name, 40), cache::short_digest(cache::digest(name)));
}

}  // namespace

KeptFiles::KeptFiles(const Invocation& call, const tuner::Program& program)
    : call_(call), program_(program), folder_(call.text("keep")) {
  if (folder_.empty()) fail_input("--keep is empty; name a folder, or leave the flag out");
  if (cache::belongs_to(call.environment.cache, folder_))
    fail_input("--keep {}: that is the cache, or a part of it; name another folder", folder_.string());
  if (std::error_code error; !fs::create_directories(folder_, error) && error)
    fail_input("--keep {}: cannot create the folder: {}; name another", folder_.string(), error.message());
  check_writable(folder_ / "");
}

void KeptFiles::keep(const tuner::VariantCompile& compile, const jit::Binary* binary) const {
  const std::string stem = variant_stem(program_.spec(), compile);
  const jit::Recipe& recipe = compile.recipe;
  if (binary != nullptr && !binary->provenance.nvcc.empty()) {
    const jit::NvccInput input(recipe, compile.key.target);
    for (const auto& [name, text] : input.files)
      write(fmt::format("{}.nvcc-{}", stem, name == "main.cu" ? name : header_label(name) + ".h"), text);
    write(stem + ".nvcc-options", fmt::format("{}\n", fmt::join(input.options, "\n")));
  } else if ((binary == nullptr && recipe.compiler != "nvcc") || (binary != nullptr && binary->verbatim)) {
    const jit::CompilerInput input(
        recipe, jit::translate(recipe, binary == nullptr ? jit::Dialect::adapted : jit::Dialect::verbatim),
        compile.toolkit, compile.key.target);
    write(stem + ".cu", input.translation.opening + input.translation.library + input.translation.rest);
    for (const auto& [name, text] : input.translation.headers)
      write(fmt::format("{}.include-{}.h", stem, header_label(name)), text);
    write(stem + ".options", fmt::format("{}\n", fmt::join(input.options, "\n")));
  }
  if (binary == nullptr) return;
  if (!binary->log.empty()) write(stem + ".log", binary->log + "\n");
  if (!binary->ok()) return;
  // The cache may have it from a batch, whose cubin holds many kernels.
  if (jit::is_member_name(binary->entry)) write(stem + ".entry", binary->entry + "\n");
  if (jit::is_ptx(compile.key.target))
    write(stem + ".ptx", binary->image.substr(0, binary->image.find('\0')));
  else
    write(stem + ".cubin", binary->image);
}

void KeptFiles::write(const std::string& name, std::string_view contents) const {
  tuner::checked_destination(folder_ / name, "--keep", call_.environment,
                             call_.inputs(program_, call_.text("operand")));
  write_file(folder_ / name, contents);  // This replaces a link of that name, and not the file that it names.
}

}  // namespace autotune::cli
