// Guesses how the length of a buffer follows from the sizes of a call.
//
// A wrong guess costs time and never a result: each launch tests it, and a probe at which it is too small
// shows a default that faults, and so counts for nothing.
#pragma once

#include "tuner/problem/json_values.hpp"
#include "tuner/sketch/floors.hpp"

namespace autotune::tuner {

class LengthGuesser {
 public:
  /// `pattern` has the sizes of the call, and `names` the name of each argument that is a buffer. A guess
  /// must hold for the examples of the `earlier` patterns too, of which the latest comes first.
  LengthGuesser(const Pattern& pattern, std::span<const Arg> args, std::vector<std::string> names,
                std::vector<const Pattern*> earlier);

  /// Sets the runs of `buffer`, and its size or shape in `entry`. Each element of the spec holds `lanes` of
  /// the caller's. Returns false if a stride is not contiguous, and is not among the sizes.
  bool guess(Pattern::Buffer& buffer, std::int64_t lanes, json::object& entry);

  /// An integer that stands for a stride of that view, and has the value of none; null if there is none.
  [[nodiscard]] const Pattern::Size* wrong_stride(const Pattern::Buffer& buffer) const;

  /// Says which buffer is shorter than earlier calls suggest; empty if none is.
  [[nodiscard]] const std::string& doubt() const { return doubt_; }

 private:
  struct Axes {
    std::vector<std::int64_t> extents;  ///< The innermost first.
    Pattern::Guess stride;
  };
  struct Search;

  [[nodiscard]] Pattern::Guess strides_of(std::size_t argument, std::int64_t value, bool only_its_own) const;
  [[nodiscard]] std::optional<std::vector<Axes>> runs_of(const Pattern::Buffer& buffer) const;
  [[nodiscard]] Pattern::Guess extent_of(const Axes& axes, std::int64_t lanes,
                                         const std::function<bool(const Pattern::Product&)>& held) const;
  void find_products(Search& search, std::int64_t left, std::size_t first) const;
  [[nodiscard]] std::vector<LengthExample> examples_for(const Pattern::Buffer& buffer) const;
  [[nodiscard]] std::vector<Pattern::Product> all_products() const;
  [[nodiscard]] std::vector<Pattern::Floor> formulas_in(const Pattern& pattern,
                                                        const Pattern::Buffer& buffer) const;
  void doubt_if_shorter(const Pattern::Buffer& buffer, std::span<const LengthExample> examples);
  [[nodiscard]] std::string text_of(const Pattern::Guess& guess, std::int64_t lanes) const;

  const Pattern& pattern_;
  std::span<const Arg> args_;
  std::vector<std::string> names_;
  std::vector<const Pattern*> earlier_;
  bool flat_;  ///< No buffer of the call has two axes, so a size of 1 or a stride may be a factor of any.
  std::string doubt_;
};

}  // namespace autotune::tuner
