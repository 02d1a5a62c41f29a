#include "cli/init/build_flags.hpp"

#include <boost/json.hpp>
#include <boost/program_options/parsers.hpp>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "jit/source/options.hpp"
#include "jit/source/sources.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/results/runs.hpp"

namespace autotune::init {
namespace {

constexpr std::size_t kMaxDatabaseBytes = std::size_t{256} << 20;

std::vector<std::string> shell_words(const std::string& text, const fs::path& origin) {
  try {
    return boost::program_options::split_unix(text, " \t\n");
  } catch (const std::exception& error) {
    fail_input("{}: cannot split the command '{}': {}", origin.string(), shortened(text, 80), error.what());
  }
}

std::string text_in(const boost::json::value& entry, std::string_view key) {
  return std::string(tuner::string_of(tuner::field_of(entry, key)));
}

/// The command of an entry, with the files in which CMake keeps long lists of folders read in.
std::vector<std::string> command_of(const boost::json::value& entry, const fs::path& folder,
                                    const fs::path& database) {
  std::vector<std::string> words, expanded;
  const boost::json::value* arguments = entry.get_object().if_contains("arguments");
  if (arguments == nullptr || !arguments->is_array())
    words = shell_words(text_in(entry, "command"), database);
  else
    for (const boost::json::value& argument : arguments->get_array())
      if (argument.is_string()) words.emplace_back(argument.get_string());
  if (words.empty())
    fail_input("{}: the entry for {} has neither a command nor arguments", database.string(),
               text_in(entry, "file"));
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (!is_any_of(words[i], {"--options-file", "-optf"}) || i + 1 == words.size()) {
      expanded.push_back(words[i]);
      continue;
    }
    const fs::path file = folder / words[++i];
    for (std::string& word : shell_words(read_text(file, kMaxDatabaseBytes), file))
      expanded.push_back(std::move(word));
  }
  return expanded;
}

fs::path real_path(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path), ignored);
}

}  // namespace

void BuildFlags::add(const std::vector<std::string>& written, const fs::path& folder) {
  for (const jit::Option& option : jit::parse_options(written)) {
    const fs::path path = (folder / option.value).lexically_normal();
    if (option.name == "include")
      included_first.push_back(path_exists(path) ? path : fs::path(option.value));
    else if (option.name == "I" || (option.name == "isystem" && !jit::is_toolkit_folder(path)))
      include_folders.push_back(path);
    else if (const std::string word = jit::processor_option(option); !word.empty())
      options.push_back("-Xcompiler=" + word);
    else if (jit::shapes_device_code(option))
      options.push_back(option.name == "D" ? "-D" + option.value
                                           : fmt::format("{}", fmt::join(option.written, " ")));
  }
}

bool BuildFlags::add_from(const fs::path& database, const fs::path& source) {
  const boost::json::value root =
      tuner::parse_json(read_text(database, kMaxDatabaseBytes), database.string());
  if (!root.is_array()) fail_input("{}: expected a list of compile commands", database.string());
  const fs::path wanted = real_path(source);
  const boost::json::value* best = nullptr;
  std::ptrdiff_t best_likeness = 0;
  for (const boost::json::value& entry : root.get_array()) {
    const fs::path name = text_in(entry, "file");
    if (name.filename() != source.filename() && (name.extension() != ".cu" || source.extension() == ".cu"))
      continue;
    const fs::path file = real_path(database.parent_path() / text_in(entry, "directory") / name);
    if (file != wanted && source.extension() == ".cu") continue;
    const std::ptrdiff_t likeness = std::distance(file.begin(), std::ranges::mismatch(file, wanted).in1);
    if (likeness > best_likeness) best = &entry;
    best_likeness = std::max(best_likeness, likeness);
  }
  if (best == nullptr) return false;
  const fs::path folder = database.parent_path() / text_in(*best, "directory");
  add(command_of(*best, folder, database), folder);
  return true;
}

std::optional<fs::path> find_database(const fs::path& source) {
  for (fs::path folder = real_path(source); folder.has_relative_path();) {
    folder = folder.parent_path();
    for (const char* name : {"compile_commands.json", "build/compile_commands.json"})
      if (is_plain_file(folder / name)) return folder / name;
    if (path_exists(folder / ".git")) break;
  }
  return std::nullopt;
}

}  // namespace autotune::init
