
#include "base/files.hpp"
#include "base/write_file.hpp"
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

TEST(Files, AWriteThatFailsLeavesTheFolderAsItWas) {
  Scratch folder;
  const fs::path file = folder / std::string(255, 'f');
  check_writable(file);
  write_file(file, "old");
  EXPECT_REFUSED(write_file(file, [](std::ostream&) { fail_input("no data"); }), "no data");
  EXPECT_EQ(read_file(file, 9), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
  EXPECT_REFUSED(check_writable(folder / "absent/f"), "absent/f: cannot write: No such file");
}

}  // namespace
}  // namespace autotune
