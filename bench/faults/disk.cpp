// Tuning runs on a disk that fails.
#include <random>

#include "bench/faults/faults.hpp"
#include "cache/file.hpp"
#include "tests/support/failing_disk.hpp"
#include "tuner/formats/load.hpp"
#include "tuner/select/history.hpp"
#include "tuner/tune/tuner.hpp"

namespace autotune::bench {
namespace {

struct Fault {
  int error;
  bool lasts;        ///< All later writes fail too.
  bool fresh_cache;  ///< The run creates the cache.
};

class FaultyRuns {
 public:
  FaultyRuns(const fs::path& folder, const std::string& spec) : program_(tuner::load_spec(spec)) {
    environment_.cache = folder / "cache.db";
    environment_.warn_once = nullptr;
  }

  /// False if the run had fewer writes than `write`.
  bool run(const Fault& fault, int write) {
    for (const char* suffix : {"", "-journal"}) fs::remove(cache::side_file(environment_.cache, suffix));
    const cache::WinnerRecord earlier{.key = {.kernel = "earlier"}};
    if (!fault.fresh_cache) open().winners().put(earlier);
    bool warned = false, failed = false;
    {
      const test::FailingDisk disk(write, fault.lasts ? INT_MAX : write, fault.error);
      tune([&](const std::string&) { warned = true; });
      failed = disk.failed();
    }
    require_intact(environment_.cache);
    cache::Store store = open();
    if (!fault.fresh_cache && store.winners().of_kernel("earlier").empty())
      fail_environment("a fault at write {} lost an earlier commit", write);
    if (!warned && store.winners().of_kernel(program_.identity()).empty())
      fail_environment("a fault at write {} lost the winner, with no warning", write);
    store.require_writable();
    return failed;
  }

 private:
  [[nodiscard]] cache::Store open() const {
    return {environment_, [](const std::string& text) { fail_environment("{}", text); }};
  }

  void tune(const Warn& warn) const {
    tuner::Tuner tuner({environment_}, warn, {});
    if (!tuner.tune(program_, program_.spec().default_sizes, {}).best)
      fail_environment("a fault cost a run its result");
  }

  tuner::Program program_;
  Environment environment_ = Environment::read();
};

}  // namespace

void fail_writes(const fs::path& folder, const std::string& spec, int stride, std::uint32_t seed) {
  FaultyRuns runs(folder, spec);
  std::minstd_rand random(seed + 1);
  int count = 0;
  for (const Fault& fault : {Fault{SQLITE_IOERR_WRITE, false, true}, Fault{SQLITE_IOERR_WRITE, true, false},
                             Fault{SQLITE_FULL, false, false}, Fault{SQLITE_FULL, true, true}})
    for (int write = static_cast<int>(random() % static_cast<unsigned>(stride)); runs.run(fault, write);
         write += stride)
      ++count;
  if (count == 0) fail_environment("no write was made to fail");
  fmt::print(
      "{} tuning runs with an I/O error or a full disk: each had its result, nothing acknowledged was lost, "
      "and the cache is intact\n",
      count);
}

}  // namespace autotune::bench
