
#include "jit/source/sources.hpp"
#include "tests/base/checks.hpp"

namespace autotune::jit {
namespace {

Sources sources_in(const Scratch& folder, const std::string& text) {
  return collect_sources({folder / "main.cu", text, {folder / "include"}});
}

TEST(Includes, ANestedHeaderCountsByItsContentsAndAnUnusedOneNotAtAll) {
  Scratch folder;
  folder.write("sub/a.h", "#include \"b.h\"");
  const fs::path nested = folder.write("sub/b.h", "int x = 1;");
  const auto digest = [&] {
    return sources_in(folder, "#  include \"sub/a.h\"\n// #include \"b.h\"\n").digest;
  };
  const std::string before = digest();
  const auto stamp = fs::last_write_time(nested);
  fs::last_write_time(nested, stamp - std::chrono::hours(1));
  folder.write("b.h", "unused");
  EXPECT_EQ(digest(), before);
  fs::last_write_time(folder.write("sub/b.h", "int x = 2;"), stamp);
  EXPECT_NE(digest(), before);
}

TEST(Includes, AMovedCheckoutHasTheSameDigest) {
  Scratch here, there;
  for (Scratch* folder : {&here, &there}) folder->write("include/a.h", "int x;");
  EXPECT_EQ(sources_in(here, "#include <a.h>").files.size(), 2U);
  EXPECT_EQ(sources_in(here, "#include <a.h>").digest, sources_in(there, "#include <a.h>").digest);
}

TEST(Includes, ANewHeaderThatShadowsOrSatisfiesATestIsNoticed) {
  for (const char* text : {"#include \"a.h\"", "#if __has_include(\"b.h\")\n#endif"}) {
    Scratch folder;
    folder.write("include/a.h", "far");
    const std::string before = sources_in(folder, text).digest;
    folder.write("a.h", "near");
    folder.write("b.h", "");
    EXPECT_NE(sources_in(folder, text).digest, before) << text;
  }
}

TEST(Includes, AComputedIncludeIsFollowed) {
  Scratch folder;
  const char* text = "#define NAME \"a.h\"\n#include NAME\n";
  folder.write("a.h", "1");
  const std::string before = sources_in(folder, text).digest;
  folder.write("a.h", "2");
  EXPECT_NE(sources_in(folder, text).digest, before);
}

TEST(Includes, ACycleEndsAndOnlyAForeignHeaderNeedsTheToolkit) {
  Scratch folder;
  folder.write("sub/a.h", "#include \"../sub/a.h\"");
  const Sources sources = sources_in(folder, "#include \"sub/a.h\"");
  EXPECT_EQ(sources.files.size(), 2U);
  EXPECT_FALSE(sources.uses_toolkit);
  EXPECT_TRUE(sources_in(folder, "#include <cuda_fp16.h>").uses_toolkit);
}

TEST(Identifiers, LeaveOutCommentsAndLiterals) {
  std::set<std::string, std::less<>> found;
  collect_identifiers("a /* no */ \"no\\\"no\" '\"' 1'000 b 2.f // no\n c##d", found);
  found.erase("f");  // A suffix may count: one name too many costs only a compile.
  EXPECT_EQ(found, (decltype(found){"##", "a", "b", "c", "d"}));
}

}  // namespace
}  // namespace autotune::jit
