#include "base/text.hpp"
#include "base/write_file.hpp"
#include "cli/commands/command.hpp"
#include "cli/init/draft_spec.hpp"

namespace autotune::cli {
namespace {

void add_init_flags(po::options_description& flags) {
  flags.add_options()("kernel", word("FUNCTION"), "the kernel, if the source has several");
  flags.add_options()("output", word("FILE"), "the spec to write (default: beside the source, as .toml)");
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

int run_init(const Invocation& call) {
  const fs::path source = call.text("operand");
  const fs::path spec =
      call.has("output") ? fs::path(call.text("output")) : fs::path(source).replace_extension(".toml");
  if (source.empty() || spec.empty()) fail_input("a file's name cannot be empty; see `autotune init --help`");
  const init::DraftedSpec draft =
      init::draft_spec(source, call.has("kernel") ? call.text("kernel") : "", spec);
  std::error_code ignored;
  if (lower_case(spec.extension().string()) != ".toml" || fs::equivalent(source, spec, ignored))
    fail_input("{}: expected a .toml file other than the source; name one with --output", spec.string());
  if (!call.has("force") && fs::exists(fs::symlink_status(spec, ignored)))
    fail_input("{} exists; give --force to replace it, or --output to write another file", spec.string());
  write_file(spec, draft.text);

  const std::string next = "autotune tune " + pasteable(spec.string());
  if (call.has("json")) {
    call.terminal.object({{"spec", spec.string()},
                          {"kernel", draft.kernel},
                          {"todo", notes_json(draft.todo)},
                          {"check", notes_json(draft.check)},
                          {"next", next}});
    return 0;
  }
  call.terminal.line(fmt::format("Wrote {} for {}.", spec.string(), draft.kernel));
  print_notes(call.terminal, "Fill in:", draft.todo);
  print_notes(call.terminal, "Check these guesses:", draft.check);
  call.terminal.line("Then run: " + next);
  return 0;
}

}  // namespace

const Command kInit{"init", "FILE.cu", "draft a spec from a kernel's source; needs no GPU", add_init_flags,
                    run_init};

}  // namespace autotune::cli
