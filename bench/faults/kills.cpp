// Processes that write, read, copy and query one cache, and are killed meanwhile.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include "bench/faults/faults.hpp"
#include "cache/file.hpp"
#include "cache/store.hpp"
#include "tests/support/other_sqlite.hpp"

namespace autotune::bench {
namespace {

using Random = std::minstd_rand;

void nap(Random& random, std::size_t most_ms) {
  std::this_thread::sleep_for(std::chrono::microseconds(random() % (1000 * most_ms)));
}

/// One commit holds a winner, a check and a binary, all under one name.
void write_entry(cache::Store& store, const std::string& name, Random& random) {
  std::string image(random() % 20'000 + 1, '\0');
  std::ranges::generate(image, [&] { return static_cast<char>(random()); });
  cache::Transaction transaction(store);
  store.winners().put({.key = {.kernel = name}, .config = name});
  store.checks().put({{.kernel = name, .config = name, .outcome = "passed"}});
  store.binaries().put({name}, {"", image});
  transaction.commit();
}

bool has_entry(cache::Store& store, const std::string& name) {
  return store.winners().of_kernel(name).size() == 1 && store.checks().of_config(name, name).size() == 1 &&
         store.binaries().get({name});
}

class Participant {
 public:
  Participant(const fs::path& folder, int number, std::uint32_t seed)
      : cache_(folder / "cache.db"), receipts_(folder / "receipts"), number_(number), seed_(seed) {}

  /// It ends only by a kill, or with status 1 when it has seen something wrong.
  [[noreturn]] void run() const {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::thread([this] { meddle(); }).detach();
    Random random(seed_);
    const Descriptor receipts(open(receipts_.c_str(), O_WRONLY | O_APPEND | O_CREAT, 0600));
    // Whatever it warns of, an entry is acknowledged only once `require_written` has returned.
    const Warn ignore = [](const std::string&) {};
    for (int count = 0;;) {
      cache::Store store({.cache = cache_}, ignore);
      for (auto left = random() % 8; left-- > 0; nap(random, 200)) {
        const std::string name = fmt::format("{}.{}", number_, count++);
        write_entry(store, name, random);
        try {
          store.require_written();
        } catch (const Error&) {
          break;
        }
        if (write(receipts.get(), (name + "\n").data(), name.size() + 1) < 0) _exit(1);
        bool warned = false;
        cache::Store reader({.cache = cache_}, [&](const std::string&) { warned = true; });
        if (!has_entry(reader, name) && !warned) _exit(1);
      }
    }
  }

 private:
  /// What a host's other threads do: backups and queries.
  [[noreturn]] void meddle() const {
    for (Random random(~seed_);; nap(random, 400)) {
      if (random() % 2 == 0) {
        std::string start(1 << 16, '\0');
        std::ifstream(cache_).read(start.data(), std::ssize(start));
      } else {
        test::OtherSqlite(cache_, SQLITE_OPEN_READWRITE).try_run("SELECT count(*) FROM winners");
      }
    }
  }

  fs::path cache_;
  fs::path receipts_;
  int number_;
  std::uint32_t seed_;
};

}  // namespace

void kill_writers(const fs::path& folder, int processes, int kills, std::uint32_t seed) {
  Random random(seed + 1);
  int started = 0, mid_commit = 0;
  const auto start = [&] {
    const Participant participant(folder, started++, static_cast<std::uint32_t>(random()));
    const pid_t child = fork();
    if (child < 0) fail_environment("cannot fork");
    if (child == 0) participant.run();
    return child;
  };
  const auto end = [](pid_t child) {
    int status = 0;
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
      fail_environment("a process did not find what it had just written");
  };
  // A kill at a random process seldom meets a commit, so every other one goes to a process that has a journal
  // open.
  const auto is_committing = [&](pid_t child) {
    std::error_code error;
    for (fs::directory_iterator fd(fmt::format("/proc/{}/fd", child), error);
         !error && fd != fs::directory_iterator(); fd.increment(error))
      if (std::error_code ignored; fs::read_symlink(*fd, ignored).string().ends_with("-journal")) return true;
    return false;
  };
  std::vector<pid_t> children(static_cast<std::size_t>(processes));
  std::ranges::generate(children, start);
  for (int killed = 0; killed < kills; ++killed) {
    nap(random, 30);
    pid_t* victim = &children[random() % children.size()];
    for (int tries = 0; killed % 2 == 0 && tries < 20 * processes && !is_committing(*victim); ++tries)
      victim = &children[random() % children.size()];
    end(*victim);
    mid_commit += cache::size_of(folder / "cache.db-journal") > 0 ? 1 : 0;
    *victim = start();
  }
  std::ranges::for_each(children, end);

  require_intact(folder / "cache.db");
  cache::Store store({.cache = folder / "cache.db"},
                     [](const std::string& text) { fail_environment("{}", text); });
  std::ifstream receipts(folder / "receipts");
  int commits = 0;
  for (std::string name; std::getline(receipts, name); ++commits)
    if (!has_entry(store, name)) fail_environment("the entry {} was acknowledged, and is lost", name);
  if (commits == 0) fail_environment("nothing was committed");
  fmt::print(
      "{} processes and {} kills, of which {} left a journal: all {} acknowledged commits are there, and the "
      "cache is intact\n",
      processes, kills, mid_commit, commits);
}

}  // namespace autotune::bench
