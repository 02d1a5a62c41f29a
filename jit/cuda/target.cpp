#include "jit/cuda/target.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"

namespace autotune::jit {
namespace {

constexpr int kFirstSpecific = 90;
constexpr int kFirstFamily = 100;
constexpr int kFirstNvrtcWithFamilies = 12090;

/// The 90 of "sm_90a"; 0 for "specific" and "family".
int number_in(std::string_view request) {
  return request.starts_with("sm_") ? to_number<int>(request.substr(3, request.size() - 4)).value_or(0) : 0;
}

/// A family is a major version, but 10.1 was renamed 11.0 and belongs there.
int family_of(int cc) { return cc == 101 ? 11 : cc / 10; }

}  // namespace

std::optional<std::string> parse_target_request(std::string_view text) {
  std::string word = lower_case(trimmed(text));
  if (word == "specific" || word == "family") return word;
  std::erase_if(word, [](char c) { return c == '_' || c == '.'; });
  for (const std::string_view prefix : {"sm", "compute"})
    if (word.starts_with(prefix)) word.erase(0, prefix.size());
  if (!word.ends_with('a') && !word.ends_with('f')) return std::nullopt;
  const int cc = number_in("sm_" + word);
  if (cc < (word.back() == 'a' ? kFirstSpecific : kFirstFamily)) return std::nullopt;
  return fmt::format("sm_{}{}", cc, word.back());
}

std::string_view target_suffix(std::string_view request, int cc) {
  if (request == "specific") return cc >= kFirstSpecific ? "a" : "";
  if (request == "family") return cc >= kFirstFamily ? "f" : "";
  const int named = number_in(request);
  if (request.ends_with('a')) return cc == named ? "a" : "";
  return request.ends_with('f') && family_of(cc) == family_of(named) && cc >= named ? "f" : "";
}

std::string machine_target(const Device& device, std::string_view request) {
  return fmt::format("sm_{}{}", device.cc,
                     device.suffix.empty() ? target_suffix(request, device.cc) : device.suffix);
}

std::string choose_target(const Toolkit& toolkit, const Device& device, std::string_view request) {
  if (std::string plain = choose_target(toolkit, device); !plain.starts_with("sm_")) return plain;
  std::string target = machine_target(device, request);
  if (target.ends_with('f') && toolkit.version < kFirstNvrtcWithFamilies)
    fail_environment(
        R"({} needs NVRTC 12.9 or later, and this is {}. Upgrade it, or write target = "specific")", target,
        toolkit.describe());
  return target;
}

}  // namespace autotune::jit
