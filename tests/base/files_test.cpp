
#include "base/files.hpp"
#include "tests/base/checks.hpp"

namespace autotune {
namespace {

TEST(Files, TextLosesItsByteOrderMarkAndCarriageReturns) {
  EXPECT_EQ(clean_text("\xEF\xBB\xBFx\r\ny\rz\r", "f"), "x\ny\nz\n");
  EXPECT_REFUSED(clean_text(std::string("a\0b\0", 4), "f.toml"), "f.toml: holds NUL bytes");
}

TEST(Files, ReadingNamesWhatWentWrong) {
  Scratch folder;
  EXPECT_EQ(read_file(folder.write("f", "1234"), 4), "1234");
  EXPECT_REFUSED(read_file(folder / "f", 3), "larger than the limit");
  EXPECT_REFUSED(read_file(folder / "absent", 9), "absent: cannot read: No such file");
  EXPECT_REFUSED(read_file(folder.path(), 9), "cannot read: Is a directory");
}

}  // namespace
}  // namespace autotune
