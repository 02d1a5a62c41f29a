#include <map>
#include <random>

#include "cache/key.hpp"
#include "tests/base/checks.hpp"

namespace autotune::cache {
namespace {

// The alphabet is that of the delimiters, and small, so that any ambiguity is met many times.
TEST(Key, IsEqualExactlyForEqualListsOfFields) {
  std::mt19937 random(1);
  std::map<std::string, std::vector<std::string>> fields_of;
  std::map<std::vector<std::string>, std::string> key_of;
  for (int round = 0; round < 20'000; ++round) {
    std::vector<std::string> fields(2 * (random() % 3));
    for (std::string& field : fields)
      for (auto length = random() % 4; length > 0; --length) field += "01:"[random() % 3];
    KeyBuilder builder("test");
    for (std::size_t i = 0; i < fields.size(); i += 2) builder.add(fields[i], fields[i + 1]);
    ASSERT_EQ(fields_of.emplace(builder.finish(), fields).first->second, fields);
    ASSERT_EQ(key_of.emplace(fields, builder.finish()).first->second, builder.finish());
  }
}

TEST(Key, DependsOnItsKind) { EXPECT_NE(KeyBuilder("recipe 1").finish(), KeyBuilder("recipe 2").finish()); }

// Another hash would orphan every stored entry. This is XXH3-128's published value.
TEST(Key, DigestIsStable) { EXPECT_EQ(digest(""), "99aa06d3014798d86001c324468d497f"); }

}  // namespace
}  // namespace autotune::cache
