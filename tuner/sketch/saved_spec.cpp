// Writing a completed Sketch as files that the command line takes.
#include "base/write_file.hpp"
#include "jit/source/options.hpp"
#include "tuner/formats/destination.hpp"
#include "tuner/formats/readers.hpp"
#include "tuner/parse/code.hpp"
#include "tuner/sketch/sketch.hpp"

namespace autotune::tuner {
namespace {

std::string toml_of(const json::value& value);

std::string toml_member(const json::key_value_pair& member) {
  return fmt::format(
      "{} = {}", is_identifier(member.key()) ? std::string(member.key()) : parse::toml_string(member.key()),
      toml_of(member.value()));
}

std::string toml_of(const json::value& value) {
  if (const json::object* members = value.if_object())
    return fmt::format("{{ {} }}", fmt::join(mapped(*members, toml_member), ", "));
  if (const json::array* items = value.if_array())
    return fmt::format("[{}]", fmt::join(mapped(*items, toml_of), ", "));
  return value.is_string() ? parse::toml_string(value.get_string()) : json_text(value);
}

std::string toml_document(const json::object& spec) {
  std::string top, tables;
  for (const auto& member : spec) {
    const json::array* items = member.value().if_array();
    if (const json::object* table = member.value().if_object())
      tables += fmt::format("\n[{}]\n{}\n", std::string_view(member.key()),
                            fmt::join(mapped(*table, toml_member), "\n"));
    else if (items != nullptr && !items->empty() && items->front().is_object())
      top += fmt::format("{} = [\n  {},\n]\n", std::string_view(member.key()),
                         fmt::join(mapped(*items, toml_of), ",\n  "));
    else if (member.key() != kFormKey)
      top += toml_member(member) + "\n";
  }
  return top + tables;
}

/// Makes the paths of `spec`, which start from the working folder, start from `folder`.
void move_to(const fs::path& folder, json::object& spec) {
  const auto moved = [&](std::string_view path) {
    return json::string(fs::relative(fs::absolute(path), folder).string());
  };
  spec["source"] = moved(spec["source"].as_string());
  for (const char* list : {"args", "symbols"})
    if (json::value* entries = spec.if_contains(list); entries != nullptr && entries->is_array())
      for (json::value& entry : entries->get_array())
        for (const char* key : {"file", "expected"})
          if (json::value* path = entry.as_object().if_contains(key)) *path = moved(path->as_string());
  if (!spec.contains("options")) return;
  const auto written = mapped(spec["options"].as_array(),
                              [](const json::value& text) { return std::string(text.as_string()); });
  json::array options;
  for (const jit::Option& option : jit::parse_options(written))
    if (is_any_of(option.name, {"I", "isystem", "include"}) && path_exists(option.value))
      options.insert(options.end(), {json::string("-" + option.name), moved(option.value)});
    else
      options.insert(options.end(), option.written.begin(), option.written.end());
  spec["options"] = std::move(options);
}

}  // namespace

void Sketch::save(const std::string& spec, const fs::path& path, const Environment& environment) const {
  const std::string extension = lower_case(path.extension().string());
  if (!is_any_of(extension, {".toml", ".json"}))
    fail_input("the spec {}: end its name in .toml or .json", path.string());
  const fs::path file = checked_destination(path, "the spec", environment);
  json::object keys = parse_json(spec, name_).as_object();
  if (from_text_) {
    const fs::path source =
        checked_destination(fs::path(file).replace_extension(".cu"), "the source", environment);
    const std::string& text = files_->at(std::string(keys["source"].as_string()));
    if (path_exists(source) && read_text(source, jit::kMaxSourceBytes) != text)
      fail_input("the spec {}: its source would replace {}, which differs; name another file", path.string(),
                 source.string());
    write_file(source, text);
    keys["source"] = source.string();
    // Its own headers were found in the working folder.
    if (files_->size() > 1)
      keys.emplace("options", json::array()).first->value().as_array().emplace_back("-I.");
  }
  move_to(file.parent_path(), keys);
  write_file(file, extension == ".json" ? json_text(keys) + "\n" : toml_document(keys));
}

}  // namespace autotune::tuner
