#include "cache/rows.hpp"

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

void bind_row(Query& query, const Row& row) {
  for (const Cell& cell : row) std::visit([&](const auto& value) { query.bind(value); }, cell);
}

WinnerRecord read_winner(Query& row) {
  return {.key = {row.text(), row.text(), static_cast<int>(row.integer()), static_cast<int>(row.integer()),
                  row.text(), row.text()},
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
          .size_class = row.text()};
}

BinaryRow::BinaryRow(Query& row)
    : key{row.text(), row.text(), row.text()},
      last_used(row.integer()),
      checksum(row.text()),
      report(row.text()),
      packed(row.text()) {}

bool BinaryRow::intact() const { return checksum == cache::checksum(key, report, packed); }

}  // namespace autotune::cache
