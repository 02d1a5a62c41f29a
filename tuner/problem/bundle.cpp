#include "tuner/problem/bundle.hpp"

#include "tuner/problem/json_values.hpp"

namespace autotune::tuner {

std::string bundle_text(const Bundle& bundle) {
  json::object files;
  for (const auto& [path, text] : bundle.files) files[path] = text;
  return json_text(json::object{{"path", bundle.path},
                                {"spec", bundle.spec},
                                {"constants", settings_json(bundle.constants)},
                                {"files", files},
                                {"built_in", bundle.built_in}});
}

Bundle parse_bundle(std::string_view text) {
  const json::value root = json_or_null(text);
  Bundle bundle{std::string(root.at("path").as_string()), std::string(root.at("spec").as_string())};
  for (const auto& member : root.at("constants").as_object())
    bundle.constants.emplace_back(member.key(), from_json(member.value()).value());
  for (const auto& member : root.at("files").as_object())
    bundle.files.emplace(member.key(), member.value().as_string());
  bundle.built_in = root.at("built_in").as_bool();
  return bundle;
}

}  // namespace autotune::tuner
