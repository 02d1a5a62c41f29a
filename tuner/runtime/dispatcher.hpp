#pragma once

#include "tuner/runtime/append_only.hpp"
#include "tuner/runtime/variant.hpp"

namespace autotune::runtime {

/// What stands behind a Kernel: for each context and class of sizes, a chain of variants, the best first.
///
/// A launch walks its chain to the first variant that may run and fits. Chains only grow, and a replaced one
/// is kept until the dispatcher ends, so a warm launch needs no lock.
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
  Choice tune(const Problem& problem, Retune retune);
  Choice tune_on(CUstream stream, const Problem& sizes, std::span<const Arg> args, Retune retune);
  Verification verify(const Problem& problem);
  void capture(const fs::path& path, CUstream stream, const Problem& sizes, std::span<const Arg> args);

  [[nodiscard]] std::int64_t misses() const { return misses_; }
  std::shared_ptr<Dispatcher> with_tag(const std::string& tag) {
    return services_->dispatcher(program_.with_tag(tag), services_);
  }

 private:
  struct Chain {
    std::atomic<Variant*> first = nullptr;
    bool untuned = false;  ///< The class could have a winner of its own, and has none.
    tuner::Selector selector;
    std::vector<std::unique_ptr<Variant>> variants;
  };

  struct SizeClass {
    SizeClass(const tuner::Binding& binding, ContextId in, const jit::Device& on);

    // What a launch reads comes first, to share cache lines.
    ContextId context;
    std::atomic<Chain*> chain = nullptr;
    std::atomic<std::int64_t> launches = 0;  ///< Threads may lose counts, which spares a locked instruction.
    std::atomic<bool> stale = false;         ///< There are new winners or checks.
    std::atomic<bool> missed = false;  ///< The policy for a class without a winner is still to be applied.
    bool empty = false;                ///< A launch has nothing to do.
    bool tunable = false;              ///< False also where only the inputs are empty.
    boost::container::small_vector<tuner::SizeRange, 3> ranges;
    Footprints footprints;

    const jit::Device* device;
    std::atomic<bool> told = false;  ///< The session's handler has heard that it has no winner.
    /// A bit for each kind of launch, by how round and aligned it is, whose lack of evidence has been dealt
    /// with.
    std::atomic<std::uint64_t> unchecked_kinds = 0;
    std::atomic<std::int64_t> recorded = 0;  ///< The launches that the cache has counted.
    std::string problem;                     ///< The first that was met.
    std::vector<std::unique_ptr<Chain>> chains;
  };

  using SizeSpan = std::span<const std::int64_t>;

  /// A launch, or a question about one.
  struct Occasion {
    SizeClass& size_class;
    LaunchSlots slots;
    const Call* call;  ///< Null for the case that the spec describes.

    [[nodiscard]] SizeSpan sizes() const { return slots.first(size_class.ranges.size()); }
  };

  struct Selection {
    Variant* variant = nullptr;  ///< Null if there is nothing to do.
    bool untuned = false;
    bool unchecked = false;  ///< The first winner was passed over for lack of evidence.
    jit::Geometry geometry;
  };

  // In dispatcher.cpp.
  SizeClass& class_of(const ContextScope& scope, SizeSpan sizes);
  static bool holds(const SizeClass& known, ContextId context, SizeSpan sizes);
  [[nodiscard, gnu::noinline]] std::size_t hash_of_own_classes(SizeSpan sizes) const;
  [[gnu::noinline]] SizeClass& add_class(const ContextScope& scope, SizeSpan sizes, std::size_t hash);
  void add_chain(SizeClass& size_class, const tuner::Binding& binding);
  [[nodiscard]] std::shared_ptr<tuner::History> history() const;
  [[nodiscard]] tuner::Binding bind(const SizeClass& size_class, SizeSpan sizes) const;
  [[gnu::noinline]] void check_lengths(const SizeClass& size_class, const Call& call) const;

  Occasion occasion_of(SizeClass& size_class, Call& call) const;
  [[gnu::noinline]] void read_alignments(Call& call) const;
  static std::int64_t trait_of(const tuner::Trait& trait, const Call& call);
  [[nodiscard]] tuner::Case case_of(const Occasion& occasion) const;
  [[nodiscard, gnu::noinline]] tuner::Evidence ask_guard(const Variant& variant,
                                                         const Occasion& occasion) const;

  [[gnu::noinline]] void renew(SizeClass& size_class, SizeSpan sizes);
  [[gnu::noinline]] void settle(Variant& variant, const SizeClass& size_class, SizeSpan sizes);
  Selection select(const Occasion& occasion);
  [[gnu::noinline]] void select_again(const Occasion& occasion, Selection& selection);
  [[gnu::noinline]] Variant* extend(Chain& chain, std::atomic<Variant*>& end, const Occasion& occasion);
  [[gnu::noinline]] void prepare_buffers(const Variant& variant, const SizeClass& size_class,
                                         const Call& call, CUstream stream);
  void run(const Selection& selection, const Occasion& occasion, Call& call, CUstream stream);
  [[gnu::noinline]] void run_another(const Selection& refused, const Occasion& occasion, Call& call,
                                     CUstream stream);
  Selection select_described(SizeClass& size_class, SizeSpan sizes);
  [[nodiscard]] Choice choice_of(const Selection& selection) const;

  // In misses.cpp.
  [[gnu::noinline]] void on_untuned_class(const Occasion& occasion, const ContextScope& scope,
                                          CUstream stream);
  [[gnu::noinline]] void on_miss(Selection& selection, const Occasion& occasion, const ContextScope& scope,
                                 CUstream stream);
  void on_unchecked(Selection& selection, const Occasion& occasion, const ContextScope& scope,
                    CUstream stream);
  [[nodiscard]] std::uint64_t kind_bit(const Occasion& occasion) const;
  [[nodiscard]] Miss describe(const Selection& selection, const Occasion& occasion) const;
  void warn_of_makeshift(const Variant& variant, const Occasion& occasion);
  void warn_of_other_versions();
  void record_request(std::string problem, std::string layout, std::int64_t count);
  void warn_of_failure(std::string_view work, const std::exception& error);

  /// Has the background thread run `work` on a copy of the call's arguments.
  void in_background(
      const Occasion& occasion, const ContextScope& scope, CUstream stream, std::string_view name,
      std::function<void(const Services::Errand&, const std::function<tuner::Workload()>&)> work);

  // In tuning.cpp.
  tuner::Workload copy_now(const Occasion& occasion, const ContextScope& scope, CUstream stream) const;
  [[nodiscard]] Services::Errand errand(const SizeClass& size_class) const {
    return {program_, *size_class.device};
  }
  void tune_now(SizeClass& size_class, SizeSpan sizes, std::optional<tuner::Workload> data, Retune retune);
  bool check_now(SizeClass& size_class, SizeSpan sizes, std::optional<tuner::Workload> data);
  [[nodiscard]] bool tuned(const tuner::Binding& binding) const;
  [[nodiscard]] bool has_new_files(const tuner::Binding& binding) const;
  void refresh();

  std::shared_ptr<Services> services_;
  std::size_t slot_count_;  ///< Of a launch.
  bool own_classes_;        ///< The spec has `dispatch`.
  bool reads_alignments_;
  bool prepares_buffers_;  ///< A launch copies to a symbol, or clears partial sums.
  Signature signature_;
  tuner::Program program_;
  std::vector<tuner::Trait> traits_;
  std::atomic<std::int64_t> misses_ = 0;
  std::atomic<bool> warned_of_miss_ = false;

  std::mutex mutex_;  ///< For all that writes to the table, and for `pinned_`. Held while compiling.
  std::shared_ptr<tuner::History> pinned_;  ///< As it was at first use, in the modes that pin it.
  AppendOnlyTable<SizeClass> classes_;
  std::mutex tuning_mutex_;  ///< Makes threads that meet a cold kernel wait for one tuning run.
};

}  // namespace autotune::runtime
