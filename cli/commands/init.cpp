#include "base/text.hpp"
#include "base/write_file.hpp"
#include "cli/commands/command.hpp"
#include "cli/init/draft_spec.hpp"
#include "tuner/measure/builder.hpp"

namespace autotune::cli {
namespace {

void add_init_flags(po::options_description& flags) {
  flags.add_options()("kernel", word("FUNCTION"), "the kernel, if the source has several");
  flags.add_options()("output", word("FILE"), "the spec to write (default: beside the source, as .toml)");
  flags.add_options()("include-path,I", words("FOLDER"), "a folder of headers, as for nvcc; repeatable");
  flags.add_options()("define-macro,D", words("NAME=VALUE"), "a macro, as for nvcc; repeatable");
  flags.add_options()("compile-commands", word("FILE"), "take the options from this compile_commands.json");
  flags.add_options()("force", "replace that file if it exists");
}

/// `path` as an operand that can be pasted into a shell.
std::string pasteable(std::string path) {
  if (path.starts_with('-')) path.insert(0, "./");
  const auto is_plain = [](char c) { return is_identifier_char(c) || c == '.' || c == '/' || c == '-'; };
  if (std::ranges::all_of(path, is_plain)) return path;
  std::string quoted = "'";
  for (const char c : path) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

json::array notes_json(const std::vector<init::DraftNote>& notes) {
  json::array list;
  for (const init::DraftNote& note : notes)
    list.push_back(json::object{{"line", note.line}, {"key", note.key}, {"text", note.text}});
  return list;
}

void print_notes(Terminal& terminal, std::string_view title, const std::vector<init::DraftNote>& notes) {
  if (notes.empty()) return;
  terminal.line(title);
  std::vector<Row> rows;
  rows.reserve(notes.size());
  for (const init::DraftNote& note : notes)
    rows.push_back({fmt::format("line {}", note.line), note.key, note.text});
  terminal.table(rows);
}

init::BuildFlags build_flags(const Invocation& call, const fs::path& source) {
  init::BuildFlags flags;
  for (const auto& [name, start] : {std::pair("include-path", "-I"), {"define-macro", "-D"}})
    if (call.has(name))
      for (const std::string& value : call.flags[name].as<std::vector<std::string>>())
        flags.add({start, value}, "");
  for (const fs::path& folder : flags.include_folders)
    if (std::error_code ignored; !fs::is_directory(folder, ignored))
      fail_input("-I {}: there is no such folder", folder.string());
  if (call.has("compile-commands")) {
    fs::path database = call.text("compile-commands");
    if (std::error_code ignored; fs::is_directory(database, ignored)) database /= "compile_commands.json";
    if (!flags.add_from(database, source))
      fail_input("{}: has no command for {}", database.string(), source.string());
  } else if (const auto found = call.has("include-path") || call.has("define-macro")
                                    ? std::nullopt
                                    : init::find_database(source);
             found && flags.add_from(*found, source)) {
    call.terminal.note("took the options from " + found->string());
  }
  return flags;
}

/// A draft is for no GPU in particular, so this compiles for a recent one, with all of its instructions.
std::optional<jit::Binary> try_compile(const Invocation& call, jit::Recipe recipe) {
  try {
    recipe.target_request = "specific";
    cache::Store nowhere({.log = call.environment.log}, [](const std::string&) {});
    tuner::Builder builder(nowhere, call.environment, jit::absent_device("sm_90"), tuner::CompileOptions{1},
                           call.stop);
    return *builder.build_now(recipe);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::environment) throw;
    call.terminal.note(fmt::format("the kernel was not compiled: {}", error.what()));
    return std::nullopt;
  }
}

int run_init(const Invocation& call) {
  const fs::path source = call.text("operand");
  const fs::path spec =
      call.has("output") ? fs::path(call.text("output")) : fs::path(source).replace_extension(".toml");
  if (source.empty() || spec.empty()) fail_input("a file's name cannot be empty; see `autotune init --help`");
  const init::DraftedSpec draft =
      init::draft_spec({source, call.has("kernel") ? call.text("kernel") : "", spec,
                        build_flags(call, source), std::bind_front(try_compile, std::cref(call))});
  std::error_code ignored;
  if (lower_case(spec.extension().string()) != ".toml" || fs::equivalent(source, spec, ignored))
    fail_input("{}: expected a .toml file other than the source; name one with --output", spec.string());
  if (!call.has("force") && fs::exists(fs::symlink_status(spec, ignored)))
    fail_input("{} exists; give --force to replace it, or --output to write another file", spec.string());
  write_file(spec, draft.text);

  const std::string next = "autotune tune " + pasteable(spec.string());
  const std::optional<jit::Binary>& binary = draft.binary;
  if (call.has("json")) {
    call.terminal.object({{"spec", spec.string()},
                          {"kernel", draft.kernel},
                          {"compiles", binary ? json::value(binary->ok()) : json::value()},
                          {"compiler", binary ? json::value(binary->compiler()) : json::value()},
                          {"log", binary && !binary->ok() ? json::value(binary->log) : json::value()},
                          {"todo", notes_json(draft.todo)},
                          {"check", notes_json(draft.check)},
                          {"next", next}});
    return 0;
  }
  call.terminal.line(fmt::format("Wrote {} for {}.", spec.string(), draft.kernel));
  if (binary)
    call.terminal.line(binary->ok()
                           ? fmt::format("It compiles with {}.", binary->compiler())
                           : "It does not compile yet:\n" + valid_utf8(shortened(binary->log, 2000)));
  print_notes(call.terminal, "Fill in:", draft.todo);
  print_notes(call.terminal, "Check these guesses:", draft.check);
  call.terminal.line("Then run: " + next);
  return 0;
}

}  // namespace

const Command kInit{"init", "FILE.cu", "draft a spec from a kernel's source; needs no GPU", add_init_flags,
                    run_init};

}  // namespace autotune::cli
