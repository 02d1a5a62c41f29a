
#include "base/text.hpp"
#include "tests/base/checks.hpp"

namespace autotune {
namespace {

TEST(Text, SplitTrimsAndDropsEmptyPieces) {
  EXPECT_EQ(split(" a, b ;;c d,", ",;"), (std::vector<std::string>{"a", "b", "c d"}));
}

TEST(Text, ShorteningKeepsCharactersWhole) {
  EXPECT_EQ(shortened("abc", 3), "abc");
  EXPECT_EQ(shortened("a\xC3\xA9z", 2), "a...");
}

TEST(Text, SuggestsANearWordOrListsThemAll) {
  EXPECT_EQ(suggestion("blok", {"grid", "BLOCK"}), "; did you mean 'BLOCK'?");
  EXPECT_EQ(suggestion("gird", {"block", "grid"}), "; did you mean 'grid'?");
  EXPECT_EQ(suggestion("nn", {"m", "n"}), "; did you mean 'n'?");
  EXPECT_EQ(suggestion("x", {"y", "z"}), "; known: y, z");
  EXPECT_EQ(suggestion("x", {}), "; there are none");
}

TEST(Text, ANumberIsTheWholeText) {
  EXPECT_EQ(to_number<int>("-12"), -12);
  for (const char* text : {"", "12x", "1.5", "2147483648"}) EXPECT_FALSE(to_number<int>(text)) << text;
}

}  // namespace
}  // namespace autotune
