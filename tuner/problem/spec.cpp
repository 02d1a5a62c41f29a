#include "tuner/problem/spec.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace autotune::tuner {

bool Spec::is_computed(const Argument& argument) const {
  const Field* field = argument.scalar();
  if (field == nullptr || field->type.floating() || field->type.lanes != 1) return false;
  return std::ranges::any_of(field->value.slots(), [&](std::size_t one) { return one < parameters.size(); });
}

std::vector<fs::path> Spec::data_files() const {
  std::vector<fs::path> files;
  for (const Argument& argument : arguments)
    if (argument.array) files.insert(files.end(), {argument.array->fill.file, argument.array->expected.file});
  std::erase(files, fs::path());
  return files;
}

Sizes choose_sizes(const Spec& spec, const Settings& given) {
  Sizes sizes = spec.default_sizes;
  for (const auto& [name, value] : given) {
    const auto known = std::find(spec.size_names.begin(), spec.size_names.end(), name);
    if (known == spec.size_names.end())
      fail_input("{}: there is no problem size '{}'{}", spec.origin, name, suggestion(name, spec.size_names));
    const std::int64_t size = Expression(value, "the problem size " + name).integer({});
    if (size < 0) fail_input("the problem size {} is {}, and cannot be negative", name, size);
    sizes[static_cast<std::size_t>(known - spec.size_names.begin())] = size;
  }
  return sizes;
}

std::string config_text(const Spec& spec, const Config& config) {
  if (config.empty()) return "(no parameters)";
  std::vector<std::string> words;
  words.reserve(config.size());
  for (std::size_t i = 0; i < config.size(); ++i)
    words.push_back(spec.parameters[i].name + "=" + config[i].macro());
  return fmt::format("{}", fmt::join(words, " "));
}

std::string sizes_text(const Spec& spec, const Sizes& sizes) {
  std::vector<std::string> words;
  words.reserve(sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i)
    words.push_back(fmt::format("{}={}", spec.size_names[i], sizes[i]));
  return fmt::format("{}", fmt::join(words, " "));
}

}  // namespace autotune::tuner
