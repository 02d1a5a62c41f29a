#pragma once

#include <map>

#include "tuner/search/space.hpp"

namespace autotune::tuner {

struct Recorded {
  std::optional<double> time_ms;  ///< Empty if it failed, and otherwise above zero.
  std::optional<double> compile_ms;
  std::string failure;  ///< The file's own word for what went wrong, if it has one.
};

/// The measurements of one tuning, made anywhere. It does not depend on the order in which they were made.
struct Recording {
  std::string origin;                 ///< Names it in messages.
  std::vector<Dimension> dimensions;  ///< The values that occur: numbers rising, then the others by text.
  std::map<Point, Recorded> measurements;
};

/// Collects a Recording a row at a time.
class Recorder {
 public:
  Recorder(std::string origin, const std::vector<std::string>& names);

  /// `config` has a value for each name. False if it was added before; the fastest of its times is kept.
  bool add(const Config& config, const Recorded& measurement);

  [[nodiscard]] Recording finish() const;

 private:
  struct Rising {
    bool operator()(const Value& a, const Value& b) const;
  };

  Recording unsorted_;
  std::vector<std::map<Value, std::uint32_t, Rising>> indices_;
};

}  // namespace autotune::tuner
