// What the standard library of C++20 lacks for lists.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

namespace autotune {

/// Where `list` first has `item`, as an `Index`, which may be an enum that the list gives the names of.
template <class Index = std::size_t>
std::optional<Index> position_in(const auto& list, const auto& item) {
  const auto found = std::find(list.begin(), list.end(), item);
  return found != list.end() ? std::optional(static_cast<Index>(found - list.begin())) : std::nullopt;
}

bool contains(const auto& list, const auto& item) { return position_in(list, item).has_value(); }

void append(auto& list, const auto& more) { list.insert(list.end(), more.begin(), more.end()); }

/// What `function`, which may be a member, gives for each item of `list`.
auto mapped(auto&& list, const auto& function) {
  std::vector<std::decay_t<decltype(std::invoke(function, *std::begin(list)))>> results;
  results.reserve(std::size(list));
  for (auto& item : list) results.push_back(std::invoke(function, item));
  return results;
}

}  // namespace autotune
