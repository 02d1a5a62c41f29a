// Bad input ends with status 2, names the file, the place and the cause, and leaves the cache as it was.
#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

class BadInput : public testing::Test {
 protected:
  void SetUp() override {
    project_.write("axpy.toml", scripted_spec("MICROS = [7]"));
    project_.json("compile axpy.toml --arch sm_90");
    cache_ = project_.read("cache.db");
    ASSERT_FALSE(cache_.empty());
  }

  void expect_refused(const std::string& command, std::initializer_list<std::string> pieces) const {
    SCOPED_TRACE(command + ", expecting " + *std::prev(pieces.end()));
    const Outcome outcome = project_.run(command);
    EXPECT_TRUE(ends_with(outcome, 2, pieces));
    EXPECT_EQ(outcome.out, "");
    EXPECT_TRUE(project_.read("cache.db") == cache_ && project_.read("cache.db-wal").empty())
        << "the cache changed";
  }

  /// Tunes a good spec in which `from` has become `to`.
  void expect_edit_refused(const std::string& from, const std::string& to,
                           std::initializer_list<std::string> pieces) const {
    project_.write("bad.toml", replaced(scripted_spec(""), from, to));
    expect_refused("tune bad.toml", pieces);
  }

  Project project_;
  std::string cache_;
};

TEST_F(BadInput, Usage) {
  expect_refused("tuen axpy.toml", {"no command 'tuen'", "tune"});
  expect_refused("--verison", {"did you mean '--version'"});
  expect_refused("--force tune axpy.toml", {"flags go after it"});
  expect_refused("warm axpy.toml --arch ,", {"--arch is empty"});
  expect_refused("tune", {"needs a SPEC"});
  expect_refused("tune axpy.toml --froce", {"--froce", "--force"});
  expect_refused("tune axpy.toml --budget 0", {"not a budget"});
  expect_refused("tune axpy.toml --strategy best", {"best"});
  expect_refused("tune axpy.toml --jobs 0", {"--jobs 0"});
  expect_refused("tune axpy.toml --problem m=1", {"axpy.toml", "no problem size 'm'"});
  expect_refused("tune axpy.toml --problem n=-1", {"negative"});
  expect_refused("compile axpy.toml --arch sm_91", {"sm_91", "sm_90"});
  expect_refused("compile axpy.toml --arch sm_90 --config NOPE=1", {"NOPE"});
}

TEST_F(BadInput, MissingFiles) {
  expect_refused("tune absent.toml", {"absent.toml"});
  expect_refused("tune axpy.cu", {"axpy.cu", "a kernel's source"});
  expect_edit_refused("axpy.cu", "absent.cu", {"bad.toml:1", "absent.cu"});
  expect_edit_refused("size = \"n\" }", "size = 'n', file = 'absent.npy' }", {"bad.toml:6", "absent.npy"});
  expect_edit_refused("size = \"n\" }", "size = 'n', file = 'axpy.cu' }", {"bad.toml:6", "not a .npy file"});
}

TEST_F(BadInput, Specs) {
  expect_edit_refused("n = 1000", "n = = 1000", {"bad.toml:10:"});
  expect_edit_refused("block =", "blok =", {"bad.toml:12", "unknown key", "block"});
  expect_edit_refused("(n, BLOCK)", "(n, BLOCK", {"bad.toml:13", "launch.grid"});
  expect_edit_refused("(n, BLOCK)", "(n, BLOKC)", {"bad.toml:13", "BLOKC"});
  expect_edit_refused("(n, BLOCK)", "(n, BLOCK - 128)", {"bad.toml:13", "zero"});
  expect_edit_refused("int64", "int65", {"bad.toml:4", "unknown type 'int65'"});
  expect_edit_refused("[128]", "[]", {"bad.toml:16", "BLOCK"});
  expect_edit_refused("args =", "constraints = ['BLOCK > 128']\nargs =", {"bad.toml", "BLOCK > 128"});
  expect_edit_refused("inout", "in", {"bad.toml", "no buffer is an output"});
  project_.write("bad.json", "{\n\"ConfigurationSpace\": ]\n}");
  expect_refused("tune bad.json", {"bad.json:2"});
}

TEST_F(BadInput, SpecsThatDifferFromTheKernel) {
  expect_edit_refused("\"axpy\"", "\"axpi\"", {"bad.toml", "no kernel 'axpi'"});
  expect_edit_refused("int64", "int32", {"bad.toml:4", "'n'", "4 bytes against 8"});
  expect_refused("compile bad.toml --arch sm_90", {"bad.toml:4", "4 bytes against 8"});
  expect_edit_refused("\"x\", type = \"float\"", "'x', type = 'double'", {"bad.toml:6", "the types differ"});
  expect_edit_refused("{ name = \"a\", type = \"float\", value = 2.5 },", "",
                      {"bad.toml", "lists 3 arguments", "takes 4"});
  expect_edit_refused("args =", "options = ['--no-such-option']\nargs =", {"bad.toml", "--no-such-option"});
  expect_refused("compile bad.toml --arch sm_90", {"bad.toml", "--no-such-option"});
  expect_edit_refused("args =", "symbols = [{ name = 'axpy_script', type = 'int', size = 5 }]\nargs =",
                      {"bad.toml", "'axpy_script' 20 bytes", "16"});
}

TEST(BadData, AFileThatNeverEndsIsRefused) {
  const Project project;
  project.write("axpy.toml", replaced(scripted_spec("MICROS = [100]"), "name = \"x\",",
                                      "name = \"x\", file = \"/dev/zero\","));
  EXPECT_TRUE(ends_with(project.run("tune axpy.toml"), 2, {"/dev/zero"}));
}

}  // namespace
}  // namespace autotune::test
