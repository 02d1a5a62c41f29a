#include "cache/rows.hpp"

#include <fmt/format.h>

#include "cache/binaries.hpp"

namespace autotune::cache {

Row Columns::read(Query& query) const {
  Row row;
  row.reserve(kinds.size());
  for (const char kind : kinds)
    row.push_back(kind == 'i'   ? Cell(query.integer())
                  : kind == 'r' ? Cell(query.real())
                                : Cell(query.text()));
  return row;
}

std::string Columns::parameters() const {
  return fmt::format("{}", fmt::join(std::string(kinds.size(), '?'), ", "));
}

void bind_row(Query& query, const Row& row) {
  for (const Cell& cell : row) std::visit([&](const auto& value) { query.bind(value); }, cell);
}

WinnerRecord read_winner(Query& row) {
  return {.key = {row.text(), row.text(), static_cast<int>(row.integer()), static_cast<int>(row.integer()),
                  row.text(), row.text(), row.text(), row.text()},
          .name = row.text(),
          .config = row.text(),
          .time_ms = row.real().value_or(0),
          .default_config = row.text(),
          .default_ms = row.real(),
          .reference = row.text(),
          .compiler = row.text(),
          .trials = row.integer(),
          .seconds = row.real().value_or(0),
          .coverage = static_cast<Coverage>(row.integer()),
          .under_load = row.integer() != 0,
          .throttled = row.integer() != 0,
          .created = row.integer(),
          .size_class = row.text(),
          .space = row.text(),
          .objective = row.text(),
          .data = row.text(),
          .provisional = row.integer() != 0};
}

std::vector<TrialRecord> read_trials(Database& database, std::int64_t tuning, std::string_view order) {
  Query row = database.query(
      fmt::format("SELECT {} FROM measurements WHERE tuning = ? ORDER BY {}", kTrialColumns.names, order),
      tuning);
  std::vector<TrialRecord> trials;
  while (row.next()) {
    TrialRecord& trial = trials.emplace_back();
    trial.config = row.text();
    trial.status = row.text();
    trial.time_ms = row.real();
    trial.launches = static_cast<int>(row.integer());
    trial.registers = static_cast<int>(row.integer());
    trial.shared_bytes = row.integer();
    trial.spill_bytes = row.integer();
    trial.occupancy = row.real().value_or(0);
    trial.compile_ms = row.real().value_or(0);
    trial.at_seconds = row.real().value_or(0);
    trial.reason = row.text();
    trial.data = row.text();
    trial.accident = row.integer() != 0;
  }
  return trials;
}

BinaryRow::BinaryRow(Query& row)
    : key{row.text(), row.text(), row.text()},
      last_used(row.integer()),
      checksum(row.text()),
      report(row.text()),
      packed(row.text()) {}

std::optional<BinaryRow> BinaryRow::find(Database& database, const BinaryKey& key) {
  Query row = database.query(std::string(kSelect) + " WHERE (recipe, target, compiler) = (?, ?, ?)",
                             key.recipe, key.target, key.compiler);
  if (!row.next()) return std::nullopt;
  return BinaryRow(row);
}

bool BinaryRow::intact() const { return checksum == cache::checksum(key, report, packed); }

}  // namespace autotune::cache
