#include "base/trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json.hpp>
#include <map>
#include <vector>

#include "base/mutex.hpp"

namespace autotune {

struct Trace::Spans {
  struct Span {
    std::string track, name;
    Clock::time_point start, end;
  };

  const Clock::time_point origin = Clock::now();
  Mutex mutex;
  std::vector<Span> all GUARDED_BY(mutex);
};

Trace Trace::begin() {
  Trace trace;
  trace.spans_ = std::make_shared<Spans>();
  return trace;
}

void Trace::add(std::string track, std::string name, Clock::time_point start) const {
  if (!spans_) return;
  const Lock lock(spans_->mutex);
  spans_->all.push_back({std::move(track), std::move(name), start, Clock::now()});
}

std::string Trace::json() const {
  using boost::json::object;
  struct Row {
    int id = 0;
    Clock::time_point busy_until;
  };
  const auto micros = [](Clock::duration time) {
    return std::chrono::duration_cast<std::chrono::microseconds>(time).count();
  };
  const Lock lock(spans_->mutex);
  std::ranges::stable_sort(spans_->all, {}, &Spans::Span::start);
  std::map<std::string, std::vector<Row>> tracks;
  boost::json::array events;
  int last_id = 0;
  for (const Spans::Span& span : spans_->all) {
    std::vector<Row>& rows = tracks[span.track];
    auto row = std::ranges::find_if(rows, [&](const Row& one) { return one.busy_until <= span.start; });
    if (row == rows.end()) {
      const std::string name = rows.empty() ? span.track : fmt::format("{} {}", span.track, rows.size() + 1);
      row = rows.insert(row, {++last_id});
      events.push_back(object{{"ph", "M"},
                              {"pid", 1},
                              {"tid", row->id},
                              {"name", "thread_name"},
                              {"args", object{{"name", name}}}});
    }
    row->busy_until = span.end;
    const auto start = micros(span.start - spans_->origin);
    events.push_back(object{{"ph", "X"},
                            {"pid", 1},
                            {"tid", row->id},
                            {"cat", span.track},
                            {"name", span.name},
                            {"ts", start},
                            {"dur", micros(span.end - spans_->origin) - start}});
  }
  return boost::json::serialize(object{{"traceEvents", std::move(events)}});
}

}  // namespace autotune
