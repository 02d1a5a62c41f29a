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

TrialRecord read_trial(Query& row) {
  std::string config = row.text(), status = row.text();
  TrialRecord trial{{.time_ms = row.real(),
                     .launches = static_cast<int>(row.integer()),
                     .registers = static_cast<int>(row.integer()),
                     .shared_bytes = row.integer(),
                     .spill_bytes = row.integer(),
                     .occupancy = row.real().value_or(0),
                     .compile_ms = row.real().value_or(0),
                     .at_seconds = row.real().value_or(0),
                     .reason = row.text()},
                    std::move(config),
                    std::move(status),
                    row.text()};
  trial.accident = row.integer() != 0;
  return trial;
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
