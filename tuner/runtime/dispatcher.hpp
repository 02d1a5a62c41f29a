#pragma once

#include <boost/container/small_vector.hpp>

#include "tuner/runtime/append_only.hpp"
#include "tuner/runtime/variant.hpp"

namespace autotune::runtime {

/// What stands behind a Kernel: for each context and class of sizes, a chain of variants, the best first.
///
/// A launch walks its chain to the first variant that fits. Chains only grow, and a replaced one is kept
/// until the dispatcher ends, so a warm launch needs no lock.
class Dispatcher : public std::enable_shared_from_this<Dispatcher> {
 public:
  Dispatcher(std::shared_ptr<Services> services, tuner::Program program);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  ~Dispatcher() { record_use(); }

  /// Adds the launches since the last call to the cache's counts, by which `warm` orders its work.
  void record_use() noexcept;

  void launch(CUstream stream, const Problem* sizes, std::span<const Arg> args);
  Choice lookup(const Problem& problem);
  Choice tune(const Problem& problem);
  Choice tune_on(CUstream stream, const Problem& sizes, std::span<const Arg> args);
  void capture(const fs::path& path, CUstream stream, const Problem& sizes, std::span<const Arg> args);

 private:
  struct Chain {
    tuner::Ranking ranking;
    std::atomic<Variant*> first = nullptr;
    std::vector<std::unique_ptr<Variant>> variants;
  };

  struct SizeClass {
    ContextId context = 0;
    boost::container::small_vector<std::uint8_t, 16> classes;
    const jit::Device* device = nullptr;
    bool empty = false;    ///< A launch has nothing to do.
    bool tunable = false;  ///< False also where only the inputs are empty.
    std::vector<std::pair<std::size_t, tuner::Formula>> lengths;  ///< Of the buffers, by argument.

    std::atomic<Chain*> chain = nullptr;
    std::atomic<bool> stale = false;         ///< There are new winners.
    std::atomic<bool> missed = false;        ///< The policy for a miss is still to be applied.
    std::atomic<std::int64_t> launches = 0;  ///< Threads may lose counts, which spares a locked instruction.
    std::int64_t recorded = 0;               ///< Those that the cache has counted.
    std::string problem;                     ///< The first that was met.
    std::vector<std::unique_ptr<Chain>> chains;
  };

  struct Selection {
    Variant* variant = nullptr;  ///< Null if there is nothing to do.
    jit::Geometry geometry;
  };

  using SizeSpan = std::span<const std::int64_t>;

  SizeClass& class_of(const ContextScope& scope, SizeSpan sizes);
  static bool holds(const SizeClass& known, ContextId context, SizeSpan sizes);
  [[gnu::noinline]] SizeClass& add_class(const ContextScope& scope, SizeSpan sizes, std::size_t hash);
  void add_chain(SizeClass& size_class, const tuner::Binding& binding);
  [[nodiscard]] tuner::History history() const;
  [[nodiscard]] tuner::Binding bind(const SizeClass& size_class, SizeSpan sizes) const;
  [[gnu::noinline]] void check_lengths(const SizeClass& size_class, const Call& call) const;

  [[gnu::noinline]] void renew(SizeClass& size_class, SizeSpan sizes);
  [[gnu::noinline]] void settle(Variant& variant, const SizeClass& size_class, SizeSpan sizes);
  Selection select(SizeClass& size_class, SizeSpan sizes, LaunchSlots slots);
  [[gnu::noinline]] Variant* extend(SizeClass& size_class, Chain& chain, std::atomic<Variant*>& end,
                                    SizeSpan sizes, LaunchSlots slots);
  [[gnu::noinline]] void copy_symbols(const Variant& variant, const SizeClass& size_class, const Call& call,
                                      CUstream stream);
  void run(SizeClass& size_class, Call& call, CUstream stream);
  [[gnu::noinline]] void run_another(const Selection& refused, SizeClass& size_class, Call& call,
                                     CUstream stream);
  Choice choice(SizeClass& size_class, SizeSpan sizes);

  // In tuning.cpp.
  [[gnu::noinline]] void on_miss(SizeClass& size_class, const ContextScope& scope, CUstream stream,
                                 const Call& call);
  void tune_class(SizeClass& size_class, SizeSpan sizes,
                  const std::function<std::optional<tuner::Workload>()>& data);
  void tune_in_background(SizeClass& size_class, const ContextScope& scope, CUstream stream,
                          const Call& call);
  bool tuned(const tuner::Binding& binding);
  void refresh();
  void warn_untuned(const std::exception& error);

  std::shared_ptr<Services> services_;
  tuner::Program program_;
  Signature signature_;

  std::mutex mutex_;  ///< For all that writes to the table, and for `pinned_`. Held while compiling.
  std::optional<std::vector<cache::WinnerRecord>> pinned_;  ///< The winners at first use, in that mode.
  AppendOnlyTable<SizeClass> classes_;
  std::mutex tuning_mutex_;  ///< Makes threads that meet a cold kernel wait for one tuning run.
};

}  // namespace autotune::runtime
