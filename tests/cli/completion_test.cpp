// Presses Tab in real shells.
#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

/// Types each of its arguments but the first two, and a Tab, into a shell on a terminal. There `autotune` is
/// a function that records the words it is run with, unless it is asked to complete.
constexpr const char* kTypist = R"zsh(
zmodload zsh/zpty
zpty shell $1
zpty -w shell $2
zpty -w shell 'autotune() { if [[ $1 == __complete ]]; then command autotune "$@"; else printf "%s|" "$@" >>ran; echo >>ran; fi; }; echo RE""ADY'
zpty -r shell seen '*READY*'
for line in $@[3,-1]; do
  zpty -w shell "autotune $line"$'\t'"; echo DO''NE"
  zpty -r shell seen '*DONE*'
done
zpty -d shell
)zsh";

void expect_completes(const std::string& shell, const std::string& setup) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"ini", "init|"},
      {"cache pru", "cache|prune|"},
      {"cache prune --dry", "cache|prune|--dry-run|"},
      {"tune softm", "tune|softmax|"},
      {"kernels sge", "kernels|sgemm|"},
      {"init my", "init|my kernel.cu|"},
      {"init my\\ k", "init|my kernel.cu|"},
      {"tune --strategy ex", "tune|--strategy|exhaustive|"},
      {"tune --strategy=ra", "tune|--strategy=random|"},
      {"compile --arch sm_80,sm_9", "compile|--arch|sm_80,sm_90|"},
      {"tune --prior ax", "tune|--prior|axpy.cu|"},
      {"tune --budget ax", "tune|--budget|ax|"},
      {"completion z", "completion|zsh|"}};
  Project project;
  project.write("my kernel.cu", "");
  project.write("functions/_autotune", project.run("completion zsh").out);
  project.variables["PATH"] = own_folder().string() + ":/usr/bin:/bin";
  project.variables["HOME"] = project.path("");
  project.variables["TERM"] = "vt100";
  std::vector<std::string> command{"/usr/bin/timeout", "60", "zsh", "-fc", kTypist, "typist", shell, setup};
  std::string expected;
  for (const auto& [typed, completed] : cases) {
    command.push_back(typed);
    expected += completed + "\n";
  }
  EXPECT_TRUE(ends_with(Process(command, project.path(""), project.variables).wait(), 0, {}));
  EXPECT_EQ(project.read("ran"), expected);
}

TEST(Completion, WorksInBash) { expect_completes("bash --norc -i", "source <(autotune completion bash)"); }

TEST(Completion, WorksInZshWhenSourced) {
  expect_completes("zsh -fi", "autoload compinit; compinit -uD; source <(autotune completion zsh)");
}

TEST(Completion, WorksInZshWhenInstalled) {
  expect_completes("zsh -fi", "fpath+=($PWD/functions); autoload compinit; compinit -uD");
}

TEST(Completion, NamesTheShellsThatItKnows) {
  EXPECT_TRUE(ends_with(Project().run("completion powershell"), 2, {"bash", "zsh"}));
}

}  // namespace
}  // namespace autotune::test
