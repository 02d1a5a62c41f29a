// What all unit tests share.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <functional>

#include "base/fail.hpp"
#include "base/files.hpp"

namespace autotune {

inline testing::AssertionResult has(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "\"" << text << "\" lacks \"" << part << "\"";
}

/// The message of the Error that `work` throws. The test fails unless it throws one of `kind`.
inline std::string error_of(const std::function<void()>& work, Error::Kind kind = Error::Kind::input) {
  try {
    work();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), kind) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

/// `text` with its first `from`, which must be there, replaced.
inline std::string edited(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

/// A new folder that is removed with this object.
class Scratch {
 public:
  Scratch() {
    std::string pattern = (fs::temp_directory_path() / "autotune-test-XXXXXX").string();
    if (mkdtemp(pattern.data()) == nullptr) fail_environment("cannot create {}", pattern);
    path_ = pattern;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

  fs::path write(const fs::path& name, std::string_view bytes) {
    fs::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << bytes;
    return path_ / name;
  }

 private:
  fs::path path_;
};

}  // namespace autotune

#define EXPECT_HAS(text, part) EXPECT_TRUE(::autotune::has(text, part))
/// `statement` throws an input Error whose message holds `part`.
#define EXPECT_REFUSED(statement, part) \
  EXPECT_HAS(::autotune::error_of([&] { static_cast<void>(statement); }), part)
