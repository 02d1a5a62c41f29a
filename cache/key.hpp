#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace autotune::cache {

/// A 128-bit hash of `bytes`, as 32 hex digits.
std::string digest(std::string_view bytes);

/// The start of a digest, which is enough to tell digests apart in a log or a file's name.
inline std::string_view short_digest(std::string_view digest) { return digest.substr(0, 8); }

/// Builds a key from labelled fields. Each is delimited by its length, so two different lists of fields
/// never hash the same text.
class KeyBuilder {
 public:
  /// `kind` names the sort of key and its version; change the version when a field changes its meaning.
  explicit KeyBuilder(std::string_view kind) { add("kind", kind); }

  KeyBuilder& add(std::string_view label, std::string_view value);
  KeyBuilder& add(std::string_view label, std::int64_t value) { return add(label, std::to_string(value)); }
  [[nodiscard]] std::string finish() const { return digest(text_); }

 private:
  std::string text_;
};

/// What a binary depends on. It holds no path and no time stamp.
struct BinaryKey {
  std::string recipe;    ///< Digest of the source, its headers, the macros that it uses and the options.
  std::string target;    ///< "sm_90", or "compute_90" for PTX.
  std::string compiler;  ///< The NVRTC version, and the toolkit headers' where the source includes any.

  [[nodiscard]] auto fields() const { return std::tie(recipe, target, compiler); }
  auto operator<=>(const BinaryKey&) const = default;
};

/// What a measurement depends on.
struct TuningKey {
  std::string kernel;  ///< Digest of the source, its headers and the spec.
  std::string gpu;
  int cc = 0;
  int sm_count = 0;
  std::string driver;
  std::string problem;         ///< A JSON object of the sizes.
  std::string tag;             ///< The user's name for a kind of data. It is usually empty.
  std::string meter = "cold";  ///< How the launches were measured.

  auto operator<=>(const TuningKey&) const = default;
};

/// A field in which a stored key differs from the one that was wanted.
struct Difference {
  std::string field;
  std::string stored;
  std::string wanted;
};

std::vector<Difference> differences(const TuningKey& wanted, const TuningKey& stored);
std::vector<Difference> differences(const BinaryKey& wanted, const BinaryKey& stored);

}  // namespace autotune::cache
