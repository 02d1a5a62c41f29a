#include "jit/source/recipe.hpp"

#include "base/text.hpp"

namespace autotune::jit {

std::string Recipe::digest() const {
  cache::KeyBuilder key("recipe 1");
  key.add("sources", sources->digest).add("prelude", prelude).add("kernel", kernel);
  for (const std::string& symbol : symbols) key.add("symbol", symbol);
  for (const std::string& option : options) key.add("option", option);
  if (!target_request.empty()) key.add("target", target_request);
  return key.finish();
}

cache::BinaryKey Recipe::key(const Toolkit& toolkit, const std::string& target) const {
  std::string compiler = "NVRTC " + cuda_version_text(toolkit.version);
  if (sources->uses_toolkit) compiler += ", headers " + toolkit.headers_version;
  return {digest(), target, compiler};
}

int compiler_version(const cache::BinaryKey& key) {
  std::vector<std::string> words = split(key.compiler, " .,");
  words.resize(3);
  return 1000 * to_number<int>(words[1]).value_or(0) + 10 * to_number<int>(words[2]).value_or(0);
}

}  // namespace autotune::jit
