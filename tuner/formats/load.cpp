#include "tuner/formats/load.hpp"

#include "base/embedded.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "tuner/formats/readers.hpp"

namespace autotune::tuner {
namespace {

std::optional<std::string> read_bundled(const fs::path& path) {
  for (const EmbeddedFile& file : bundled_files())
    if (file.name == path.string()) return std::string(file.text);
  return std::nullopt;
}

Spec parse_text(const std::string& text, const std::string& path, const Settings& constants, bool stored) {
  if (text.size() > kMaxSpecBytes)
    fail_input("{}: larger than the limit of {} MiB for a spec", path, kMaxSpecBytes >> 20);
  const bool is_json = lower_case(path).ends_with(".json") || trimmed(text).starts_with('{');
  Document document = is_json ? Document{path, parse_json(text, path)} : parse_toml(text, path);
  if (!is_json || Entry(document).has(kFormKey)) return read_own_spec(document, constants, stored);
  if (!constants.empty())
    fail_input("{}: a T1 file has no constants, so '{}' cannot be set", path, constants[0].first);
  return read_t1_spec(std::move(document));
}

LoadedSpec read_spec(const std::string& path, std::string text, const Settings& constants,
                     jit::FileReader read, bool stored = false) {
  Spec spec = parse_text(text, path, constants, stored);
  Bundle bundle{path, std::move(text), spec.changed_constants};
  return {std::move(spec), std::move(bundle), std::move(read)};
}

}  // namespace

Spec parse_spec(const std::string& text, const std::string& path, const Settings& constants) {
  return parse_text(text, path, constants, /*stored=*/false);
}

LoadedSpec spec_from_text(const std::string& spec, const std::string& source, const Settings& constants) {
  LoadedSpec loaded = read_spec("spec", clean_text(spec, "spec"), constants, {});
  loaded.spec.name = loaded.spec.steps[0].kernel;
  loaded.read = [main = loaded.spec.source, text = clean_text(source, "source")](const fs::path& path) {
    return path == main ? text : jit::read_source_file(path);
  };
  return loaded;
}

LoadedSpec load_bundle(Bundle bundle) {
  return read_spec(
      bundle.path, std::move(bundle.spec), bundle.constants,
      [files = std::move(bundle.files)](const fs::path& path) {
        const auto file = files.find(path.string());
        return file != files.end() ? std::optional(file->second) : std::nullopt;
      },
      /*stored=*/true);
}

LoadedSpec load_spec(const std::string& name, const Settings& constants) {
  if (auto bundled = read_bundled(name + ".toml")) {
    LoadedSpec loaded = read_spec(name + ".toml", std::move(*bundled), constants, read_bundled);
    loaded.bundle.built_in = true;
    return loaded;
  }
  const fs::path path = name;
  const std::string extension = lower_case(path.extension().string());
  if (is_identifier(name) && !path_exists(path))
    fail_input("'{}' is neither a file nor a bundled kernel{}", name, suggestion(name, bundled_names()));
  if (extension == ".cu" || extension == ".cuh")
    fail_input(
        "{0}: this is a kernel's source; name the .toml or .json spec that describes it, or draft one with "
        "`autotune init {0}`",
        name);
  return read_spec(name, read_text(path, kMaxSpecBytes), constants, jit::read_source_file);
}

std::vector<std::string> bundled_names() {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : bundled_files())
    if (file.name.ends_with(".toml")) names.push_back(fs::path(file.name).stem().string());
  return names;
}

}  // namespace autotune::tuner
