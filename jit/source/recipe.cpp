#include "jit/source/recipe.hpp"

#include <fmt/format.h>

#include <cstdio>

namespace autotune::jit {

std::string Recipe::digest() const {
  cache::KeyBuilder key("recipe 1");
  key.add("sources", sources->digest).add("prelude", prelude).add("kernel", kernel);
  for (const std::string& symbol : symbols) key.add("symbol", symbol);
  for (const std::string& option : options) key.add("option", option);
  if (!target_request.empty()) key.add("target", target_request);
  if (!compiler.empty()) key.add("compiler", compiler);
  return key.finish();
}

cache::BinaryKey Recipe::key(const Toolkit& toolkit, const std::string& target) const {
  const auto headers = sources->uses_toolkit ? std::optional(toolkit.headers_version) : std::nullopt;
  return {digest(), target, CompilerId{toolkit.version, headers}.encode()};
}

std::string CompilerId::encode() const {
  return fmt::format("NVRTC {}.{}{}", version / 1000, version % 1000 / 10,
                     headers ? ", headers " + *headers : "");
}

int CompilerId::version_in(const std::string& encoded) {
  int major = 0, minor = 0;
  return std::sscanf(encoded.c_str(), "NVRTC %3d.%2d", &major, &minor) == 2 ? 1000 * major + 10 * minor : 0;
}

}  // namespace autotune::jit
