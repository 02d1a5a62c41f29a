#include "base/log.hpp"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "base/text.hpp"
#include "tests/base/checks.hpp"

namespace autotune {
namespace {

TEST(LogFile, IsPrivateAndKeepsUsersTextOnOneLine) {
  const Scratch folder;
  Log log;
  EXPECT_FALSE(log);
  log.add_file(folder / "log");
  log("{}", std::string("a\nb\x1b[2J\xFF\xC2\x9B é {}") + '\0' + "z");
  log("{}", std::string(100'000, 'x'));
  const std::vector<std::string> lines = split(read_file(folder / "log", 1 << 20), "\n");
  ASSERT_EQ(lines.size(), 2U);
  EXPECT_TRUE(lines[0].ends_with(R"( a\nb\x1b[2J\xff\xc2\x9b é {}\x00z)")) << lines[0];
  EXPECT_LT(lines[1].size(), 4096U);
  EXPECT_EQ(fs::status(folder / "log").permissions(), fs::perms(0600));
}

TEST(LogFile, GetsWholeLinesFromThreadsAndProcesses) {
  const Scratch folder;
  const std::string text(3000, 'x');
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  Log log;
  log.add_file(folder / "log");
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads)
    thread = std::jthread([&] {
      for (int i = 0; i < 100; ++i) log("<{}>", text);
    });
  threads.clear();
  if (child == 0) _exit(0);
  waitpid(child, nullptr, 0);
  const std::vector<std::string> lines = split(read_file(folder / "log", 1 << 24), "\n");
  EXPECT_EQ(lines.size(), 800U);
  for (const std::string& line : lines) ASSERT_EQ(line.substr(line.find('<')), "<" + text + ">");
}

TEST(LogFile, APipeWithoutAReaderNeitherBlocksNorKills) {
  const Scratch folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  Log log;
  EXPECT_REFUSED(log.add_file(folder / "pipe"), "");
  {
    const Descriptor reader = open_to_read(folder / "pipe");
    log.add_file(folder / "pipe");
  }
  log("nobody reads this");
}

}  // namespace
}  // namespace autotune
