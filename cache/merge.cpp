#include "cache/merge.hpp"

#include <tuple>

#include "base/fail.hpp"
#include "cache/checks.hpp"
#include "cache/checksums.hpp"

namespace autotune::cache {
namespace {

/// Of two winners, the one in which these are greater stays. Of two searches that a budget ended, the one
/// with more trials is the wider.
constexpr Columns kMerit{
    "winners", "-under_load, -provisional, -throttled, coverage, iif(coverage = 0, trials, 0), created",
    "iiiiii"};

/// A winner's kMerit and then its kWinnerColumns, so that the better of two is the greater.
using RankedWinner = std::pair<Row, Row>;

/// What is stored under one TuningKey.
struct TuningRows {
  std::map<std::pair<Cell, Cell>, RankedWinner> winners;  ///< By space and objective.
  RankedWinner best;  ///< The greatest of them. It is empty without a winner, and thus the least.
  std::vector<Row> trials;

  /// The trials move as a whole, so that the best winner keeps those that it beat, and times from different
  /// runs never mix.
  [[nodiscard]] bool has_better_trials_than(const TuningRows& other) const {
    const std::size_t count = trials.size(), other_count = other.trials.size();
    return std::tie(best, count, trials) > std::tie(other.best, other_count, other.trials);
  }
};

class Merger {
 public:
  Merger(Database& from, Database& into, const MergeFilter& filter, const std::stop_token& stop)
      : from_(from), into_(into), filter_(filter), stop_(stop) {}

  Copied run() {
    // In the order of the keys' index, so that the target's is walked once too.
    for (Query row =
             from_.query(fmt::format("SELECT id, {0} FROM tunings ORDER BY {0}", kTuningColumns.names));
         next(row);)
      merge_tuning(row);
    copied_.damaged += visit_checks(from_, std::nullopt, [&](const CheckRow& check) { merge_check(check); });
    for (Query row = from_.query("SELECT kernel, name, bundle FROM kernels"); next(row);) merge_kernel(row);
    for (Query row = from_.query(BinaryRow::kSelect); next(row);) merge_binary(BinaryRow(row));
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
    TuningRows found;
    for (Query row = database.query(select_winners_, id); row.next();) {
      const RankedWinner winner{kMerit.read(row), kWinnerColumns.read(row)};
      if (row.integer() == 0) {
        copied_.damaged += &database == &from_ ? 1 : 0;
        continue;
      }
      found.winners[{winner.second[kWinnerSpace], winner.second[kWinnerObjective]}] = winner;
      if (winner > found.best) found.best = winner;
    }
    for (Query row = database.query(select_trials_, id); row.next();)
      found.trials.push_back(kTrialColumns.read(row));
    return found;
  }

  /// The first column of the first row that `query` gives with `values`, or 0.
  static std::int64_t run_with(Query query, const Row& values) {
    bind_row(query, values);
    return query.next() ? query.integer() : 0;
  }

  void merge_tuning(Query& row) {
    const std::int64_t their_id = row.integer();
    const Row key = kTuningColumns.read(row);
    if (filter_.tuning && !filter_.tuning(std::get<std::string>(key[0]), std::get<std::string>(key[1])))
      return;
    TuningRows theirs = rows_of(from_, their_id);
    if (filter_.trial)
      for (Row& trial : theirs.trials) filter_.trial(trial);
    if (theirs.winners.empty() && theirs.trials.empty()) return;
    std::int64_t id = run_with(into_.query(find_tuning_), key);
    const TuningRows ours = id == 0 ? TuningRows() : rows_of(into_, id);
    if (id == 0) {
      run_with(into_.query(insert_tuning_), key);
      id = into_.integer("SELECT last_insert_rowid()");
    }
    merge_winners(id, theirs, ours);
    if (theirs.has_better_trials_than(ours)) replace_trials(id, theirs.trials);
  }

  void merge_winners(std::int64_t tuning, const TuningRows& theirs, const TuningRows& ours) {
    for (const auto& [key, winner] : theirs.winners) {
      if (const auto rival = ours.winners.find(key); rival != ours.winners.end() && rival->second >= winner)
        continue;
      run_with(into_.query(insert_winner_, tuning), winner.second);
      set_checksum_of_new_winner(into_);
      ++copied_.winners;
    }
  }

  void replace_trials(std::int64_t tuning, const std::vector<Row>& trials) {
    into_.run("DELETE FROM measurements WHERE tuning = ?", tuning);
    for (const Row& trial : trials) run_with(into_.query(insert_trial_, tuning), trial);
    copied_.trials += std::ssize(trials);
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
    // A sum of the counts would grow with every import of the same file.
    Query request = from_.query(
        "SELECT problem, count, last_asked, layout, tag FROM requests WHERE kernel = ?", theirs.kernel);
    while (next(request))
      copied_.requests += run_with(
          into_.query(
              "INSERT INTO requests (kernel, problem, count, last_asked, layout, tag) VALUES (?, ?, ?, ?, ?, "
              "?) "
              "ON CONFLICT DO UPDATE "
              "SET count = max(count, excluded.count), last_asked = max(last_asked, excluded.last_asked) "
              "WHERE excluded.count > count OR excluded.last_asked > last_asked RETURNING 1",
              theirs.kernel),
          {request.text(), request.integer(), request.integer(), request.text(), request.text()});
  }

  void merge_binary(BinaryRow theirs) {
    if (!theirs.intact()) {
      ++copied_.damaged;
      return;
    }
    if (filter_.binary && !filter_.binary(theirs)) return;
    const BinaryKey& key = theirs.key;
    const std::optional<BinaryRow> ours = BinaryRow::find(into_, key);
    if (ours && ours->intact()) {
      if (theirs.checksum <= ours->checksum)
        return into_.run(
            "UPDATE binaries SET last_used = ?1 WHERE (recipe, target, compiler) = (?2, ?3, ?4) AND "
            "last_used < ?1",
            theirs.last_used, key.recipe, key.target, key.compiler);
      theirs.last_used = std::max(theirs.last_used, ours->last_used);
    }
    into_.run(
        "INSERT OR REPLACE INTO binaries (recipe, target, compiler, last_used, checksum, report, image) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        key.recipe, key.target, key.compiler, theirs.last_used, theirs.checksum, theirs.report,
        Blob{theirs.packed});
    ++copied_.binaries;
  }

  Database& from_;
  Database& into_;
  const MergeFilter& filter_;
  const std::stop_token& stop_;
  Copied copied_;

  std::string find_tuning_ = fmt::format("SELECT id FROM tunings WHERE ({}) = ({})", kTuningColumns.names,
                                         kTuningColumns.parameters());
  std::string insert_tuning_ =
      fmt::format("INSERT INTO tunings ({}) VALUES ({})", kTuningColumns.names, kTuningColumns.parameters());
  std::string select_winners_ =
      fmt::format("SELECT {}, {}, {} FROM tunings JOIN winners ON tuning = id WHERE id = ?", kMerit.names,
                  kWinnerColumns.names, winner_is_intact());
  std::string insert_winner_ =
      fmt::format("INSERT OR REPLACE INTO winners (tuning, {}, checksum) VALUES (?, {}, 0)",
                  kWinnerColumns.names, kWinnerColumns.parameters());
  std::string select_trials_ =
      fmt::format("SELECT {} FROM measurements WHERE tuning = ? ORDER BY rowid", kTrialColumns.names);
  std::string insert_trial_ = fmt::format("INSERT OR REPLACE INTO measurements (tuning, {}) VALUES (?, {})",
                                          kTrialColumns.names, kTrialColumns.parameters());
};

}  // namespace

Copied merge(Database& from, Database& into, const MergeFilter& filter, const std::stop_token& stop) {
  return Merger(from, into, filter, stop).run();
}

}  // namespace autotune::cache
