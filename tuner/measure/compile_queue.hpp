#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <stop_token>

#include "base/clock.hpp"
#include "base/mutex.hpp"
#include "jit/compile/batch.hpp"

namespace autotune::tuner {

/// One binary that is to be compiled.
struct CompileJob {
  jit::Recipe recipe;
  cache::BinaryKey key;
  std::shared_ptr<const jit::Translator> translator;
  std::string header;  ///< Names the precompiled header that it uses. Empty if it uses none.
  std::string family;  ///< It is equal for jobs that may share a program, and empty for one that may not.
  std::stop_source unwanted;
  bool alone = false;  ///< A batch has handed it back.
  bool held = false;   ///< It waits for others that may join it.
};

/// The jobs that wait for a compiler. It learns what a program costs and what each variant in it adds, and
/// hands out batches where they pay. Thread-safe.
class CompileQueue {
 public:
  /// `lanes` is how many compilers can really run at once. With `thrifty`, a variant that is cheap beside its
  /// headers waits for a full batch, even while compilers are idle.
  CompileQueue(std::size_t lanes, bool thrifty) : lanes_(lanes), thrifty_(thrifty) {}

  /// True if the job is held until `release`, so that those which are asked for with it can join it.
  bool push(CompileJob job);
  void release();

  /// Waits for one job or a batch, which must then be reported to `finish`. Empty once `stop` is requested.
  std::vector<CompileJob> take(const std::stop_token& stop);

  /// What `take` would return if it need not wait, and else nothing.
  std::vector<CompileJob> try_take();

  /// `taken` is what `take` returned, `compiled` the binaries that were made of it, and `left` the jobs that
  /// go back to the front. `refused` says that they were tried as a batch, which led nowhere.
  void finish(const std::vector<CompileJob>& taken, const std::vector<const jit::Binary*>& compiled,
              std::vector<CompileJob> left = {}, bool refused = false);

  /// Notes the CPU time that a header took to precompile, which tells what loading it costs each program.
  void note_header(const std::string& header, double milliseconds);

  /// The CPU time that a batch of `count` jobs like `job` should take.
  [[nodiscard]] Seconds expected(const CompileJob& job, std::size_t count) const;

  /// How many jobs in hand would fill the batches that save most of the work; 0 if there are none such.
  [[nodiscard]] std::size_t width() const;

  void clear();

 private:
  struct Family {
    std::string header;
    std::size_t programs = 0;  ///< Those that are being compiled.
    std::size_t running = 0;   ///< The jobs in them.
    double added_ms = 0;       ///< What all of the `built` cost beyond their programs.
    std::size_t built = 0;
    std::size_t batchable = 0;
    std::size_t failed = 0;
    int credit = 0;  ///< The batches that worked, less those that were refused.
  };

  struct Header {
    double program_ms = 0;
    Clock::time_point made;
  };

  [[nodiscard]] double program_ms(const Family& family) const REQUIRES(mutex_);
  [[nodiscard]] double variant_ms(const Family& family) const REQUIRES(mutex_);
  /// `size` if a batch of so many of its jobs pays, and else 1.
  [[nodiscard]] std::size_t paying(const Family& family, std::size_t size) const REQUIRES(mutex_);
  /// How many of its jobs a program should have if there is no hurry.
  [[nodiscard]] std::size_t full_batch(const Family& family) const REQUIRES(mutex_);
  /// How many of its jobs the next program should have; 0 if they should wait. That may bring `wake` forward.
  std::size_t next_batch(const CompileJob& job, Clock::time_point& wake) REQUIRES(mutex_);
  std::vector<CompileJob> take_next(Clock::time_point& wake) REQUIRES(mutex_);
  void announce() REQUIRES(mutex_);

  std::size_t lanes_;
  bool thrifty_;
  mutable Mutex mutex_;
  std::condition_variable_any changed_;
  std::uint64_t changes_ GUARDED_BY(mutex_) = 0;
  std::deque<CompileJob> waiting_ GUARDED_BY(mutex_);
  std::map<std::string, Family> families_ GUARDED_BY(mutex_);
  std::map<std::string, Header> headers_ GUARDED_BY(mutex_);
};

}  // namespace autotune::tuner
