#include "tuner/problem/bundle.hpp"

#include "tuner/problem/json_values.hpp"

namespace autotune::tuner {

std::string bundle_text(const Bundle& bundle) {
  json::object files;
  for (const auto& [path, text] : bundle.files) files[path] = text;
  json::object root{{"path", bundle.path},
                    {"spec", bundle.spec},
                    {"constants", settings_json(bundle.constants)},
                    {"files", files},
                    {"built_in", bundle.built_in}};
  if (bundle.callback) root["callback"] = {bundle.callback.name, bundle.callback.judges};
  return json_text(root);
}

Bundle parse_bundle(std::string_view text) {
  const json::value root = json_or_null(text);
  Bundle bundle{std::string(root.at("path").as_string()), std::string(root.at("spec").as_string())};
  for (const auto& member : root.at("constants").as_object())
    bundle.constants.emplace_back(member.key(), from_json(member.value()).value());
  for (const auto& member : root.at("files").as_object())
    bundle.files.emplace(member.key(), member.value().as_string());
  bundle.built_in = root.at("built_in").as_bool();
  if (const json::value* callback = root.as_object().if_contains("callback"))
    bundle.callback = {std::string(callback->at(0).as_string()), callback->at(1).as_bool()};
  return bundle;
}

}  // namespace autotune::tuner
