#include "jit/recipe.hpp"

namespace autotune::jit {

std::string Recipe::digest() const {
  cache::KeyBuilder key("recipe 1");
  key.add("sources", sources->digest).add("prelude", prelude).add("kernel", kernel);
  for (const std::string& symbol : symbols) key.add("symbol", symbol);
  for (const std::string& option : options) key.add("option", option);
  return key.finish();
}

cache::BinaryKey Recipe::key(const Toolkit& toolkit, const std::string& target) const {
  std::string compiler = "NVRTC " + cuda_version_text(toolkit.version);
  if (sources->uses_toolkit) compiler += ", headers " + toolkit.headers_version;
  return {digest(), target, compiler};
}

}  // namespace autotune::jit
