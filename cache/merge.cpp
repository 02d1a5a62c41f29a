#include "cache/merge.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/lists.hpp"
#include "cache/checks.hpp"

namespace autotune::cache {
namespace {

/// Of two winners, the one with the greater rank stays. Of two searches that a budget ended, the one with
/// more trials is the wider. The winner's fields come last, and break any tie.
auto rank(const WinnerRecord& winner) {
  return std::tuple(!winner.under_load, !winner.provisional, !winner.throttled, winner.coverage,
                    winner.coverage == Coverage::budget ? winner.trials : 0, winner.created,
                    winner_fields(winner));
}

/// What is stored under one TuningKey.
struct TuningRows {
  std::map<std::pair<std::string, std::string>, WinnerRecord> winners;  ///< By space and objective.
  std::optional<WinnerRecord> best;
  std::vector<TrialRecord> trials;

  /// Trials move as a whole, from the side where this is greater. So the best winner keeps the trials that it
  /// beat, and times from different runs never mix.
  [[nodiscard]] auto rank_of_trials() const {
    auto fields = mapped(trials, [](const TrialRecord& trial) { return trial_fields(trial); });
    return std::tuple(best ? std::optional(rank(*best)) : std::nullopt, trials.size(), std::move(fields));
  }
};

class Merger {
 public:
  Merger(Database& from, Database& into, const MergeFilter& filter, const std::stop_token& stop)
      : from_(from), into_(into), filter_(filter), stop_(stop) {}

  Copied run() {
    // In the order of the keys' index, so that the target's is walked once too.
    for (Query row = from_.query(fmt::format("SELECT id, {0} FROM tunings ORDER BY {0}", kTuningColumns));
         next(row);)
      merge_tuning(row);
    copied_.damaged += visit_checks(from_, std::nullopt, [&](const CheckRow& check) { merge_check(check); });
    for (Query row = from_.query("SELECT kernel, name, bundle FROM kernels"); next(row);) merge_kernel(row);
    for (Query row = from_.query(BinaryRow::kSelect); next(row);) merge_binary(BinaryRow::read(row));
    for (Query row = from_.query("SELECT recipe FROM favoured_recipes"); next(row);)
      into_.run("INSERT OR IGNORE INTO favoured_recipes (recipe) VALUES (?)", row.text());
    return copied_;
  }

 private:
  bool next(Query& row) const {
    if (stop_.stop_requested()) fail_cancelled();
    return row.next();
  }

  TuningRows rows_of(Database& database, std::int64_t id) {
    TuningRows found{.trials = read_trials(database, id)};
    for (Query row = database.query(select_winners("id = ?"), id); row.next();) {
      const auto [winner, intact] = read_winner(row);
      if (!intact) {
        copied_.damaged += &database == &from_ ? 1 : 0;
        continue;
      }
      found.winners[{winner.space, winner.objective}] = winner;
      if (!found.best || rank(winner) > rank(*found.best)) found.best = winner;
    }
    return found;
  }

  void merge_tuning(Query& row) {
    const std::int64_t their_id = row.integer();
    TuningKey key;
    row.read(tuning_fields(key));
    if (filter_.tuning && !filter_.tuning(key)) return;
    TuningRows theirs = rows_of(from_, their_id);
    if (filter_.trial) std::ranges::for_each(theirs.trials, filter_.trial);
    if (theirs.winners.empty() && theirs.trials.empty()) return;
    const std::int64_t id = make_tuning(into_, key);
    const TuningRows ours = rows_of(into_, id);
    for (const auto& [slot, winner] : theirs.winners) {
      if (ours.winners.contains(slot) && rank(ours.winners.at(slot)) >= rank(winner)) continue;
      write_winner(into_, id, winner);
      ++copied_.winners;
    }
    if (theirs.rank_of_trials() <= ours.rank_of_trials()) return;
    into_.run("DELETE FROM measurements WHERE tuning = ?", id);
    for (const TrialRecord& trial : theirs.trials) write_trial(into_, id, trial);
    copied_.trials += std::ssize(theirs.trials);
  }

  void merge_check(const CheckRow& theirs) {
    if (stop_.stop_requested()) fail_cancelled();
    if (filter_.check && !filter_.check(theirs.record)) return;
    if (add_check(into_, theirs)) ++copied_.checks;
  }

  void merge_kernel(Query& row) {
    const KernelRecord theirs{row.text(), row.text(), row.text()};
    if (filter_.kernel && !filter_.kernel(theirs.kernel)) return;
    copied_.sources += into_.integer(
        "INSERT INTO kernels (kernel, name, bundle) VALUES (?, ?, ?) ON CONFLICT DO UPDATE "
        "SET name = excluded.name, bundle = excluded.bundle "
        "WHERE (excluded.name, excluded.bundle) > (name, bundle) RETURNING 1",
        theirs.kernel, theirs.name, Blob{theirs.bundle});
    copied_.requests += merge_requests(from_, theirs.kernel, into_, theirs.kernel);
  }

  void merge_binary(BinaryRow theirs) {
    if (!theirs.intact()) {
      ++copied_.damaged;
      return;
    }
    if (filter_.binary && !filter_.binary(theirs)) return;
    if (const auto ours = BinaryRow::find(into_, theirs.key); ours && ours->intact()) {
      theirs.last_used = std::max(theirs.last_used, ours->last_used);
      if (theirs.checksum <= ours->checksum)
        return into_.run(
            "UPDATE binaries SET last_used = ?1 WHERE (recipe, target, compiler) = (?2, ?3, ?4) AND "
            "last_used < ?1",
            theirs.last_used, theirs.key.fields());
    }
    theirs.write(into_);
    ++copied_.binaries;
  }

  Database& from_;
  Database& into_;
  const MergeFilter& filter_;
  const std::stop_token& stop_;
  Copied copied_;
};

}  // namespace

std::int64_t merge_requests(Database& from, const std::string& from_kernel, Database& into,
                            const std::string& into_kernel) {
  std::int64_t changed = 0;
  for (Query row = from.query(
           "SELECT problem, count, last_asked, layout, tag, meter, objective FROM requests WHERE kernel = ?",
           from_kernel);
       row.next();)
    changed += into.integer(
        "INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
        "SET count = max(count, excluded.count), last_asked = max(last_asked, excluded.last_asked) "
        "WHERE excluded.count > count OR excluded.last_asked > last_asked RETURNING 1",
        into_kernel,
        std::tuple{row.text(), row.integer(), row.integer(), row.text(), row.text(), row.text(), row.text()});
  return changed;
}

Copied merge(Database& from, Database& into, const MergeFilter& filter, const std::stop_token& stop) {
  return Merger(from, into, filter, stop).run();
}

}  // namespace autotune::cache
