#include "jit/source/sources.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"
#include "cache/key.hpp"
#include "jit/source/headers.hpp"
#include "jit/source/scanner.hpp"

namespace autotune::jit {
namespace {

class Collector {
 public:
  explicit Collector(const SourceRequest& request) : request_(request) {
    // With -include options, the first file is made up, and includes the main one after those.
    std::string first;
    for (const std::string& header : request.included_first)
      first += fmt::format("#include \"{}\"\n", header);
    if (!first.empty())
      add(request.path.parent_path() / "(options)", "(options)",
          fmt::format("{}#include \"{}\"\n", first, virtual_path(1)));
    add(request.path, request.path.filename().string(), request.text);
    for (const std::string& value : request.macro_values) note_literals(value);
  }

  Sources finish() && {
    for (std::size_t file = 0, literal = 0; file < paths_.size(); ++file) {
      rewrite(file);
      // An include through a macro could name any literal that is a file.
      for (; computed_include_ && literal < literals_.size(); ++literal) {
        const auto [from, token] = literals_[literal];
        if (const auto index = resolve(from, token))
          sources_.aliases.emplace(token.substr(1, token.size() - 2), *index);
      }
    }
    sources_.update_digest();
    return std::move(sources_);
  }

 private:
  std::size_t add(const fs::path& path, std::string name, std::string text) {
    bytes_ += text.size();
    if (bytes_ > kMaxSourceBytes)
      fail_input("{}: with its headers, it is over the limit of {} MiB", request_.path.string(),
                 kMaxSourceBytes >> 20);
    indices_.emplace(identity(path), paths_.size());
    paths_.push_back(path);
    sources_.files.push_back({std::move(name), std::move(text)});
    return paths_.size() - 1;
  }

  /// A parameter's values are strings themselves, as in ['"a.h"', "<b.h>"], so quotes are looked into.
  void note_literals(std::string_view text) {
    Scanner scanner(text);
    for (std::string_view token = scanner.next(true); !token.empty(); token = scanner.next(true)) {
      if (is_header_name(token)) literals_.emplace_back(0, token);
      if (token.size() > 2 && token.size() < 256 && (token.front() == '\'' || token.front() == '"'))
        note_literals(token.substr(1, token.size() - 2));
    }
  }

  static fs::path identity(const fs::path& path) {
    std::error_code ignored;
    return fs::weakly_canonical(path, ignored);
  }

  /// Whether `path` is `name` in one of the toolkit's folders.
  [[nodiscard]] bool is_in_toolkit(const fs::path& path, const fs::path& name) const {
    return std::ranges::any_of(request_.include_folders, [&](const fs::path& folder) {
      return path == folder / name && is_toolkit_folder(folder) && is_known_header(name.native());
    });
  }

  /// The user's file that `token`, with its quotes or angle brackets, means in file `from`.
  std::optional<std::size_t> resolve(std::size_t from, std::string_view token) {
    const fs::path name = token.substr(1, token.size() - 2);
    if (from == 0 && !request_.included_first.empty() && name == virtual_path(1)) return 1;
    std::vector<std::pair<fs::path, fs::path>> places;  // Where to look, and the name to show.
    if (token.front() == '"')
      places.emplace_back(paths_[from].parent_path() / name,
                          fs::path(sources_.files[from].name).parent_path() / name);
    for (const fs::path& folder : request_.include_folders)
      if (!is_pytorch_header(name.native())) places.emplace_back(folder / name, name);
    if (name.is_absolute()) places.emplace_back(name, name);
    for (const auto& [path, shown] : places) {
      auto text = request_.read(path);
      if (!text) continue;
      if (const auto known = indices_.find(identity(path)); known != indices_.end()) return known->second;
      const std::size_t index = add(path, shown.lexically_normal().string(), std::move(*text));
      if (is_in_toolkit(path, name)) sources_.files[index].toolkit_name = name.string();
      return index;
    }
    return std::nullopt;
  }

  void rewrite(std::size_t file) {
    const std::string text = sources_.files[file].text;  // A copy: `files` grows meanwhile.
    std::string rewritten;
    std::size_t copied = 0;
    Scanner scanner(text);
    for (std::string_view before, token = scanner.next(); !token.empty();
         before = token, token = scanner.next()) {
      if (is_header_name(token) && token.size() < 256) literals_.emplace_back(file, token);
      const bool include = before == "#" && token == "include";
      if (!include && !(before == "__has_include" && token == "(")) continue;
      token = scanner.next(true);
      computed_include_ |= !is_header_name(token);
      const auto index = is_header_name(token) ? resolve(file, token) : std::nullopt;
      if (!index) {
        sources_.uses_toolkit = true;
        continue;
      }
      const auto start = static_cast<std::size_t>(token.data() - text.data());
      rewritten += fmt::format("{}\"{}\"", std::string_view(text).substr(copied, start - copied),
                               virtual_path(*index));
      copied = start + token.size();
    }
    sources_.files[file].text = rewritten + text.substr(copied);
  }

  const SourceRequest& request_;
  Sources sources_;
  std::vector<fs::path> paths_;
  std::map<fs::path, std::size_t> indices_;
  std::vector<std::pair<std::size_t, std::string>> literals_;
  std::size_t bytes_ = 0;
  bool computed_include_ = false;
};

}  // namespace

void Sources::update_digest() {
  cache::KeyBuilder key("sources 1");
  for (const SourceFile& file : files) key.add("file", cache::digest(file.text));
  for (const auto& [name, index] : aliases)
    key.add("alias", name).add("of", static_cast<std::int64_t>(index));
  digest = key.finish();
}

std::string virtual_path(std::size_t index) { return fmt::format("/dev/null/autotune/{}", index); }

bool is_virtual_path(std::string_view path) { return path.starts_with("/dev/null/autotune/"); }

std::optional<std::string> read_source_file(const fs::path& path) {
  if (!is_plain_file(path)) return std::nullopt;
  return read_text(path, kMaxSourceBytes);
}

Sources collect_sources(const SourceRequest& request) { return Collector(request).finish(); }

void collect_identifiers(std::string_view text, std::set<std::string, std::less<>>& identifiers) {
  Scanner scanner(text);
  for (std::string_view token = scanner.next(); !token.empty(); token = scanner.next())
    if ((token == "##" || is_identifier(token)) && !identifiers.contains(token)) identifiers.emplace(token);
}

}  // namespace autotune::jit
