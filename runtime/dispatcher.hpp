#pragma once

#include "runtime/append_only.hpp"
#include "runtime/context.hpp"
#include "runtime/variant.hpp"
#include "tuner/results/runs.hpp"

namespace autotune::runtime {

/// Launches one spec. It has, for each context and class of sizes, a chain of variants, the best first.
///
/// A launch walks its chain to the first variant that may run and fits. Chains only grow, and a replaced one
/// is kept until no thread is visiting its class, so a warm launch needs no lock.
class Dispatcher final : public Launchable, public std::enable_shared_from_this<Dispatcher> {
 public:
  /// `program` is the plain spec's.
  Dispatcher(std::shared_ptr<Services> services, tuner::Program program, Variation variation);
  ~Dispatcher() override { record_use(); }

  void serve(Stream /*stream*/, const Problem* /*sizes*/, std::span<const Arg> args,
             const Work& work) override {
    work(*this, args);
  }
  Dispatcher& latest() override { return *this; }
  std::vector<Dispatcher*> all() override { return {this}; }
  std::shared_ptr<Launchable> varied(const std::function<void(Variation&)>& change) override;
  [[nodiscard]] std::vector<ArgumentInfo> arguments() const override;
  void save_spec(const fs::path& path) override;

  [[nodiscard]] const tuner::Program& program() const { return program_; }

  /// Adds the launches since the last call to the cache's counts, by which `warm` orders its work.
  void record_use() noexcept;

  void launch(CUstream stream, const Problem* sizes, std::span<const Arg> args);
  Choice lookup(const Problem& problem);
  std::size_t workspace_bytes(const Problem& problem);
  Choice tune(const Problem& problem, Retune retune);
  Choice tune_on(CUstream stream, const Problem& sizes, std::span<const Arg> args, Retune retune);
  Verification verify(const Problem& problem);
  void capture(const fs::path& path, CUstream stream, const Problem& sizes, std::span<const Arg> args);

  /// Throws an input Error unless the default keeps to the buffers on a copy of them. If there is a `doubt`,
  /// the Error starts with it. Otherwise this does nothing where the launch could not wait for tuning.
  void rehearse(CUstream stream, const Problem* sizes, std::span<const Arg> args, const std::string& doubt);

  /// Lets each class deal with its misses once more, as the mode now says.
  void forget_misses();

  [[nodiscard]] std::int64_t misses() const { return misses_; }

  /// Those that have a winner, and those of its own classes that have failed.
  tuner::Runs runs();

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
    std::atomic<std::uint64_t> visits = 0;  ///< See Visit.
    std::atomic<bool> stale = false;        ///< There are new winners or checks.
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
    std::atomic<std::uint64_t> recorded_kinds = 0;  ///< Those of them that have gone to the cache.
    std::atomic<std::int64_t> recorded = 0;         ///< The launches that the cache has counted.
    std::string problem;                            ///< The sizes of the class's first launch, as JSON.
    std::atomic<bool> requested = false;            ///< Its miss has gone to the cache.
    std::atomic<Clock::time_point> next_try;        ///< For background work that found no GPU memory.
    std::vector<std::unique_ptr<Chain>> chains;     ///< The last is the present one.
  };

  /// A thread uses a class's chains only during a visit. One number counts both the launches so far and the
  /// visits under way, so that a launch changes it only twice.
  class Visit : boost::noncopyable {
   public:
    static constexpr std::uint64_t kLaunch = 1 << 20;

    explicit Visit(SizeClass& size_class, std::uint64_t launch = 0) : visits_(size_class.visits) {
      visits_ += launch + 1;
    }
    ~Visit() { --visits_; }

    static std::int64_t launches(const SizeClass& size_class) {
      return static_cast<std::int64_t>(size_class.visits / kLaunch);
    }
    static std::uint64_t under_way(const SizeClass& size_class) { return size_class.visits % kLaunch; }

   private:
    std::atomic<std::uint64_t>& visits_;
  };

  using SizeSpan = std::span<const std::int64_t>;

  /// The sizes and arguments for which a variant is chosen: those of a launch, or of a call such as `lookup`.
  struct Occasion {
    SizeClass& size_class;
    LaunchSlots slots;
    const Call* call;  ///< Null for the case that the spec describes.
    Room* room;        ///< It may be null where no variant has a sequence.

    [[nodiscard]] SizeSpan sizes() const { return slots.first(size_class.ranges.size()); }
  };

  struct ChosenVariant {
    Variant* variant = nullptr;  ///< Null if there is nothing to do.
    bool untuned = false;
    bool unchecked = false;  ///< The first winner was passed over for lack of evidence.
    jit::Geometry geometry;
  };

  // In dispatcher.cpp.
  void launch_call(CUstream stream, const Problem* sizes, std::span<const Arg> args, Call& call);
  [[gnu::noinline]] void launch_with_room(CUstream stream, const Problem* sizes, std::span<const Arg> args);
  SizeClass& class_of(const ContextScope& scope, SizeSpan sizes);
  [[nodiscard]] std::size_t hash_of(const ContextScope& scope, SizeSpan sizes) const;
  [[nodiscard]] SizeClass* find_class(const ContextScope& scope, SizeSpan sizes) const;
  [[gnu::noinline]] SizeClass& prepare_first_launch(const ContextScope& scope, Call& call);
  static bool holds(const SizeClass& known, ContextId context, SizeSpan sizes);
  [[nodiscard, gnu::noinline]] std::size_t hash_of_own_classes(SizeSpan sizes) const;
  [[nodiscard]] tuner::Binding bind(const SizeClass& size_class, SizeSpan sizes) const;
  [[gnu::noinline]] void check_lengths(const SizeClass& size_class, const Call& call) const;

  Occasion occasion_of(SizeClass& size_class, Call& call) const;
  [[gnu::noinline]] void read_alignments(Call& call) const;
  static std::int64_t trait_of(const tuner::Trait& trait, const Call& call);
  [[nodiscard]] tuner::Case case_of(const Occasion& occasion) const;
  [[nodiscard, gnu::noinline]] tuner::Evidence ask_guard(const Variant& variant,
                                                         const Occasion& occasion) const;

  /// Loads a variant at the first launch that may run it, and logs that it was chosen if it fits.
  [[gnu::noinline]] Fit load(Variant& variant, const Occasion& occasion, jit::Geometry& geometry);
  ChosenVariant select(const Occasion& occasion);
  [[gnu::noinline]] void select_again(const Occasion& occasion, ChosenVariant& chosen);
  [[gnu::noinline]] void prepare_buffers(Variant& variant, const SizeClass& size_class, const Call& call,
                                         CUstream stream);
  void run(const ChosenVariant& chosen, const Occasion& occasion, Call& call, CUstream stream);
  [[gnu::noinline]] void run_another(const Occasion& occasion, Call& call, CUstream stream);
  [[gnu::noinline]] bool run_sequence(Sequence& sequence, const Occasion& occasion, Call& call,
                                      CUstream stream);
  ChosenVariant select_described(SizeClass& size_class, SizeSpan sizes);
  [[nodiscard]] Choice choice_of(const ChosenVariant& chosen) const;

  // In chains.cpp.
  [[gnu::noinline]] SizeClass& add_class(const ContextScope& scope, SizeSpan sizes);
  void add_chain(SizeClass& size_class, const tuner::Binding& binding) REQUIRES(own_.mutex);
  [[gnu::noinline]] void renew(SizeClass& size_class, SizeSpan sizes);
  [[gnu::noinline]] Variant* extend(Chain& chain, std::atomic<Variant*>& end, const Occasion& occasion);
  void log_passed_over(const Variant& variant, const Occasion& occasion) const;
  [[nodiscard]] std::unique_ptr<tuner::Knowledge> present_knowledge() const;
  /// Has each class choose again at its next launch, from what the caches have now.
  void refresh();
  /// The same after background work on `size_class`, but so that launches find it all read already.
  void refresh_in_background(SizeClass& size_class, const tuner::Binding& binding);
  void mark_all_stale() REQUIRES(own_.mutex);

  // In misses.cpp.
  [[nodiscard]] Mode mode() const;
  [[nodiscard]] bool pinned() const { return mode() == Mode::pinned || mode() == Mode::strict; }
  /// Runs `work`, whose failure is a warning unless the launch must not go on. `name` is as in Job.
  void try_for_launch(std::string_view name, const std::function<void(Foreground&)>& work);
  [[gnu::noinline]] void on_untuned_class(const Occasion& occasion, const ContextScope& scope,
                                          CUstream stream);
  [[gnu::noinline]] void on_miss(ChosenVariant& chosen, const Occasion& occasion, const ContextScope& scope,
                                 CUstream stream);
  void on_unchecked(ChosenVariant& chosen, const Occasion& occasion, const ContextScope& scope,
                    CUstream stream);
  [[nodiscard]] bool is_less_round_than_seen(SizeSpan sizes) const;
  [[gnu::noinline]] void show_to_callback(ChosenVariant& chosen, const Occasion& occasion,
                                          const ContextScope& scope, CUstream stream);
  [[nodiscard]] std::uint64_t kind_bit(const Occasion& occasion) const;
  [[nodiscard]] Miss describe(const ChosenVariant& chosen, const Occasion& occasion) const;
  void warn_of_makeshift(const Variant& variant, const Occasion& occasion);
  void warn_of_other_versions();
  void record_request(std::string problem, std::string layout, std::int64_t count);
  void warn_of_failure(std::string_view work, const std::exception& error);

  // In jobs.cpp.
  /// Background work on a copy of a launch's arguments.
  struct Job {
    std::string_view name;  ///< Completes "the kernel was not".
    std::function<bool()> needed;
    /// Returns true if a later launch may start such a job again.
    std::function<bool(const Services::TunerTask&, tuner::Workload)> work;
    std::function<void()> ask_again;  ///< Lets a later launch start such a job, as when GPU memory is short.
  };
  [[nodiscard]] bool can_start_work(const SizeClass& size_class, Mode mode, CUstream stream) const;
  void start_in_background(const Occasion& occasion, const ContextScope& scope, CUstream stream, Job job);
  struct Copy;
  void run_job(SizeClass& size_class, const tuner::Binding& binding, const Job& job, Copy& copy,
               const std::stop_token& stop);
  void put_off(SizeClass& size_class, const Job& job, std::uint64_t bytes);

  // In tuning.cpp.
  tuner::Workload copy_now(const Occasion& occasion, const ContextScope& scope, CUstream stream) const;
  using TunerWork = std::function<void(const Services::TunerTask&, std::optional<tuner::Workload>)>;
  /// Gives `data` the callback, and waits for `work`.
  void wait_for(Foreground& foreground, const SizeClass& size_class, SizeSpan sizes,
                std::optional<tuner::Workload> data, const TunerWork& work);
  void refuse_within_callback() const;
  /// Locks `own_.tuning_mutex`. The application may stop the wait, through its handler of progress.
  std::unique_lock<std::timed_mutex> take_turn();
  // The caller of these two must have the turn.
  void tune_now(Foreground& foreground, SizeClass& size_class, SizeSpan sizes,
                std::optional<tuner::Workload> data, Retune retune, bool for_launch = false);
  bool check_now(Foreground& foreground, SizeClass& size_class, SizeSpan sizes,
                 std::optional<tuner::Workload> data);
  [[nodiscard]] bool tuned(const tuner::Binding& binding) const;
  [[nodiscard]] bool has_new_files(const tuner::Binding& binding) const;

  std::shared_ptr<Services> services_;
  std::size_t slot_count_;  ///< Of a launch.
  ContextScope::Memo last_place_ = 0;
  bool own_classes_;  ///< The spec has `dispatch`.
  bool needs_room_ = false;
  bool reads_alignments_;
  bool prepares_buffers_;  ///< A launch copies to a symbol, or clears partial sums.
  Signature signature_;
  Variation variation_;
  std::optional<tuner::Program> plain_;  ///< Set if the variation changes the program.
  tuner::Program program_;
  std::vector<tuner::Trait> traits_;
  /// With a callback, for each size the low bits that were 0 in every launch that it has seen.
  std::vector<std::atomic<std::int64_t>> unseen_bits_;
  std::atomic<std::uint64_t> fruitless_showings_ = 0;  ///< Less round launches since one gave evidence.
  std::atomic<std::int64_t> misses_ = 0;
  std::atomic<bool> started_ = false;  ///< It has been launched.
  std::atomic<bool> warned_of_miss_ = false;
  std::atomic<bool> warned_of_memory_ = false;

  /// All that threads change. A forked child gets it anew.
  struct OfThisProcess {
    AppendOnlyTable<SizeClass> classes;

    /// It is also held to add to `classes` or to a class's chains, which launches read without it.
    Mutex mutex;
    /// In the pinned modes it stays as it was at first use.
    std::unique_ptr<tuner::Knowledge> knowledge GUARDED_BY(mutex);
    std::uint64_t revision GUARDED_BY(mutex) = 0;  ///< Of the caches, just before `knowledge` was made.
    /// Background runs that may end before all classes choose again.
    std::size_t runs_until_renewal GUARDED_BY(mutex) = 0;
    std::shared_ptr<const cache::KernelRecord> record GUARDED_BY(mutex);

    std::timed_mutex tuning_mutex;  ///< Makes threads that meet a cold kernel wait for one tuning run.
  };
  OfThisProcess own_;
  InForkedChild renewal_{[this] { start_afresh(own_); }};
};

}  // namespace autotune::runtime
