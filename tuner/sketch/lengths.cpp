#include "tuner/sketch/lengths.hpp"

#include <numeric>
#include <set>

#include "tuner/parse/code.hpp"
#include "tuner/problem/spec_rules.hpp"

namespace autotune::tuner {
namespace {

using Guess = Pattern::Guess;
using Product = Pattern::Product;

/// A prime stands for 0, so that an empty array still shows its other factors.
std::int64_t nonzero(std::int64_t number) { return number != 0 ? number : 10007; }

std::vector<std::int64_t> examples_of(const Pattern& pattern) {
  return mapped(pattern.sizes, &Pattern::Size::example);
}

/// Null unless `pattern` has guessed the length of that argument.
const Pattern::Buffer* guessed_in(const Pattern& pattern, std::size_t argument) {
  const auto found = std::ranges::find(pattern.buffers, argument, &Pattern::Buffer::argument);
  return found != pattern.buffers.end() && !found->runs.empty() ? &*found : nullptr;
}

/// Empty if `to` lacks one of its sizes.
std::optional<Product> translated(Product product, const Pattern& from, const Pattern& to) {
  for (std::uint8_t& size : product.sizes) {
    const auto found = std::ranges::find(to.sizes, from.sizes[size].name, &Pattern::Size::name);
    if (found == to.sizes.end()) return std::nullopt;
    size = static_cast<std::uint8_t>(found - to.sizes.begin());
  }
  return product;
}

bool is_stride_of(const std::string& stride, const std::string& buffer) {
  return parse::sounds_like(stride, lower_case(buffer)) || lower_case(stride) == "ld" + lower_case(buffer) ||
         stride.starts_with(buffer + "_") || stride.ends_with("_" + buffer);
}

}  // namespace

/// The state of a search for the products of sizes that come to one number.
struct LengthGuesser::Search {
  static constexpr std::size_t kMostFactors = 8, kMostFound = 32;

  Product product;
  bool repeats = false;     ///< A size may be a factor more than once.
  std::ptrdiff_t ones = 0;  ///< So many more sizes of 1 may be factors.
  int steps = 100'000;
  Guess found;
};

LengthGuesser::LengthGuesser(const Pattern& pattern, std::span<const Arg> args,
                             std::vector<std::string> names, std::vector<const Pattern*> earlier)
    : pattern_(pattern),
      args_(args),
      names_(std::move(names)),
      earlier_(std::move(earlier)),
      flat_(std::ranges::none_of(args, [](const Arg& arg) { return GivenBuffer(arg, 1).rank() > 1; })) {}

/// Only a name tells a stride from a size that happens to be equal. One that names a buffer is that buffer's
/// alone.
Guess LengthGuesser::strides_of(std::size_t argument, std::int64_t value, bool only_its_own) const {
  Guess own, shared;
  for (std::size_t i = 0; i < pattern_.sizes.size(); ++i) {
    const Pattern::Size& size = pattern_.sizes[i];
    if (size.example != value || !is_named_like_a_stride(size.name)) continue;
    const auto is_owner = [&](const std::string& name) {
      return !name.empty() && is_stride_of(size.name, name);
    };
    if (is_owner(names_[argument]))
      own.push_back({1, {static_cast<std::uint8_t>(i)}});
    else if (!only_its_own && std::ranges::none_of(names_, is_owner))
      shared.push_back({1, {static_cast<std::uint8_t>(i)}});
  }
  return own.empty() ? shared : own;
}

std::optional<std::vector<LengthGuesser::Axes>> LengthGuesser::runs_of(const Pattern::Buffer& buffer) const {
  const GivenBuffer given(args_[buffer.argument], buffer.unit);
  const bool empty = given.count() == 0;
  std::vector<Axes> runs{{{}, {Product()}}};
  std::int64_t packed = 1, next = 1;  // The stride of an axis that goes on with the last run.
  for (std::size_t axis = given.rank(); axis-- > 0;) {
    const std::int64_t extent = given.extent(axis), stride = empty ? packed : given.stride(axis, packed);
    const Guess named = strides_of(buffer.argument, stride, stride == 1);
    const bool goes_on = extent == 1 || stride == next || empty;
    if (!goes_on && named.empty()) return std::nullopt;
    // The stride of an axis that has one element says little, so a later call may still correct this.
    if (!named.empty() && (extent != 1 || stride != 1)) {
      if (!runs.back().extents.empty()) runs.emplace_back();
      runs.back().stride = named;
      next = stride;
    }
    runs.back().extents.push_back(extent);
    packed *= std::max<std::int64_t>(extent, 1);
    next *= extent;
  }
  return runs;
}

void LengthGuesser::find_products(Search& search, std::int64_t left, std::size_t first) const {
  if (left == 1 && search.found.size() < Search::kMostFound) search.found.push_back(search.product);
  if (search.product.sizes.size() == Search::kMostFactors) return;
  for (std::size_t i = first; i < pattern_.sizes.size() && search.steps-- > 0; ++i) {
    const std::int64_t value = nonzero(pattern_.sizes[i].example), is_one = value == 1 ? 1 : 0;
    if (left % value != 0 || search.ones < is_one ||
        (!flat_ && is_named_like_a_stride(pattern_.sizes[i].name)))
      continue;
    search.product.sizes.push_back(static_cast<std::uint8_t>(i));
    search.ones -= is_one;
    find_products(search, left / value, search.repeats && value > 1 ? i : i + 1);
    search.ones += is_one;
    search.product.sizes.pop_back();
  }
}

/// The innermost axes may be constants of the kernel, as the 3 of points in space is. The fewer, the better.
Guess LengthGuesser::extent_of(const Axes& axes, std::int64_t lanes,
                               const std::function<bool(const Product&)>& held) const {
  std::int64_t count = 1, constant = 1;
  for (const std::int64_t extent : axes.extents)
    if (__builtin_mul_overflow(count, nonzero(extent), &count)) return {};
  for (std::size_t axis = 0; axis < std::max<std::size_t>(axes.extents.size(), 1); ++axis) {
    if (axis > 0) constant *= nonzero(axes.extents[axis - 1]);
    const std::int64_t factor = std::lcm(constant, lanes);
    if (count % factor != 0 || (count == factor && axis > 0 && axes.extents[axis] != 1)) continue;
    for (const bool repeats : {false, true}) {
      Search search{
          {factor}, repeats, flat_ ? std::ssize(pattern_.sizes) : std::ranges::count(axes.extents, 1)};
      find_products(search, count / factor, 0);
      search.found.erase(std::remove_if(search.found.begin(), search.found.end(), std::not_fn(held)),
                         search.found.end());
      if (!search.found.empty()) return search.found;
    }
  }
  return {};
}

std::vector<LengthExample> LengthGuesser::examples_for(const Pattern::Buffer& buffer) const {
  std::vector<LengthExample> examples{{examples_of(pattern_), buffer.example()}};
  for (const Pattern* pattern : earlier_) {
    const Pattern::Buffer* before = guessed_in(*pattern, buffer.argument);
    const auto value_then = [&](const Pattern::Size& size) {
      const auto found = std::ranges::find(pattern->sizes, size.name, &Pattern::Size::name);
      return found != pattern->sizes.end() ? found->example : -1;
    };
    if (before != nullptr) examples.push_back({mapped(pattern_.sizes, value_then), before->example()});
  }
  return examples;
}

std::vector<Product> LengthGuesser::all_products() const {
  constexpr std::size_t kMostFactors = 4, kMostProducts = 4096;
  std::vector<Product> products(1);
  for (std::size_t i = 0; i < pattern_.sizes.size(); ++i)
    for (std::size_t j = 0, end = std::min(products.size(), kMostProducts / 2); j < end; ++j)
      if (products[j].sizes.size() < kMostFactors &&
          (flat_ || !is_named_like_a_stride(pattern_.sizes[i].name)))
        products.emplace_back(products[j]).sizes.push_back(static_cast<std::uint8_t>(i));
  return products;
}

/// The formulas that the length followed in the call which made `pattern`, in the present call's sizes.
std::vector<Pattern::Floor> LengthGuesser::formulas_in(const Pattern& pattern,
                                                       const Pattern::Buffer& buffer) const {
  std::vector<Pattern::Floor> theirs = buffer.floors, ours;
  for (const Product& product : buffer.runs[0].extent)
    theirs.push_back({.product = product, .share = 1, .likely = true});
  for (const Pattern::Floor& floor : theirs) {
    const auto product = translated(floor.product, pattern, pattern_),
               extra = translated(floor.extra, pattern, pattern_);
    if (floor.likely && product && extra) ours.push_back({*product, floor.share, *extra, floor.padding});
  }
  return ours;
}

void LengthGuesser::doubt_if_shorter(const Pattern::Buffer& buffer, std::span<const LengthExample> examples) {
  const std::int64_t* const sizes = examples[0].sizes.data();
  for (const Pattern* pattern : earlier_) {
    const Pattern::Buffer* before = guessed_in(*pattern, buffer.argument);
    if (before == nullptr || before->runs.size() > 1) continue;
    std::vector<Pattern::Floor> held = formulas_in(*pattern, *before);
    std::erase_if(held, [&](const auto& formula) { return !has_always_held(formula, examples.subspan(1)); });
    const auto is_longer = [&](const auto& formula) { return formula.least(sizes) > buffer.example(); };
    if (held.empty() || !std::ranges::all_of(held, is_longer)) continue;
    const auto padded = [&](std::uint8_t size) {
      return fmt::format("({} + {})", pattern_.sizes[size].name, held[0].padding);
    };
    std::string text = held[0].padding == 0 ? text_of({held[0].product}, 1)
                                            : parse::joined(mapped(held[0].product.sizes, padded), " * ");
    if (held[0].share != 1)
      text +=
          fmt::format(" {} {}", held[0].share > 1 ? '*' : '/', std::max(held[0].share, 1 / held[0].share));
    if (held[0].extra.factor != 0) text += " + " + text_of({held[0].extra}, 1);
    doubt_ = fmt::format("the argument '{}' has {}, and earlier launches gave it {}, which is now {}",
                         names_[buffer.argument], counted(buffer.example(), "element"), text,
                         held[0].least(sizes));
    return;
  }
}

/// An integer that is named as the buffer's stride stands for one if no other is, or if it was one before.
/// A small one may be a convolution's step, and one for an axis of one element may have any value.
const Pattern::Size* LengthGuesser::wrong_stride(const Pattern::Buffer& buffer) const {
  constexpr std::int64_t kLeast = 8;
  const GivenBuffer given(args_[buffer.argument], buffer.unit);
  if (given.rank() < 2) return nullptr;
  std::set<std::int64_t> strides;
  for (std::size_t axis = 0; axis < given.rank(); ++axis) {
    if (given.extent(axis) <= 1) return nullptr;
    const std::int64_t stride = given.stride(axis, given.count(axis + 1));
    strides.insert({stride, stride < INT32_MAX ? stride * buffer.unit : stride});
  }
  std::vector<const Pattern::Size*> own, meant;
  for (const Pattern::Size& size : pattern_.sizes)
    if (is_named_like_a_stride(size.name) && is_stride_of(size.name, names_[buffer.argument]))
      own.push_back(&size);
  if (own.size() == 1 && own[0]->example >= kLeast) meant = own;
  for (const Pattern* pattern : earlier_)
    if (const Pattern::Buffer* before = guessed_in(*pattern, buffer.argument))
      for (const Pattern::Run& run : before->runs)
        if (const auto now = translated(run.stride[0], *pattern, pattern_);
            now && run.stride.size() == 1 && !now->sizes.empty() &&
            contains(own, &pattern_.sizes[now->sizes[0]]) &&
            pattern->sizes[run.stride[0].sizes[0]].example >= kLeast)
          meant.push_back(&pattern_.sizes[now->sizes[0]]);
  const auto wrong =
      std::ranges::find_if(meant, [&](const auto* size) { return !strides.contains(size->example); });
  return wrong != meant.end() ? *wrong : nullptr;
}

/// Of products that the example cannot tell apart, the greatest is long enough whichever is meant.
std::string LengthGuesser::text_of(const Guess& guess, std::int64_t lanes) const {
  std::vector<std::string> texts;
  for (const Product& product : guess) {
    const auto includes_it = [&](const Product& other) {
      return &other != &product && std::ranges::includes(other.sizes, product.sizes);
    };
    if (std::ranges::any_of(guess, includes_it)) continue;
    std::vector<std::string> factors =
        mapped(product.sizes, [&](std::uint8_t size) { return pattern_.sizes[size].name; });
    if (product.factor != lanes || factors.empty()) factors.push_back(std::to_string(product.factor / lanes));
    texts.push_back(parse::joined(factors, " * "));
  }
  return texts.size() == 1 ? texts[0] : fmt::format("max({})", fmt::join(texts, ", "));
}

bool LengthGuesser::guess(Pattern::Buffer& buffer, std::int64_t lanes, json::object& entry) {
  const std::optional<std::vector<Axes>> runs = runs_of(buffer);
  if (!runs) return false;
  for (const Axes& axes : *runs) {
    const std::size_t index = buffer.runs.size();
    const auto held_earlier = [&](const Product& product) {
      return std::ranges::all_of(earlier_, [&](const Pattern* pattern) {
        const Pattern::Buffer* before = guessed_in(*pattern, buffer.argument);
        const auto then = translated(product, pattern_, *pattern);
        return before == nullptr || before->runs.size() != runs->size() || !then ||
               value_of(*then, examples_of(*pattern).data()) == before->runs[index].example;
      });
    };
    buffer.runs.push_back(
        {extent_of(axes, lanes, held_earlier), axes.stride,
         std::reduce(axes.extents.begin(), axes.extents.end(), std::int64_t{1}, std::multiplies())});
  }
  const bool strided = runs->size() > 1 || !buffer.runs[0].stride[0].sizes.empty();
  if ((strided && lanes > 1) || runs->size() > kMaxRank ||
      std::ranges::any_of(buffer.runs, [](const Pattern::Run& run) { return run.extent.empty(); })) {
    for (Pattern::Run& run : buffer.runs) run.extent.clear();
    const std::vector<LengthExample> examples = examples_for(buffer);
    buffer.floors = find_floors(all_products(), examples);
    doubt_if_shorter(buffer, examples);
    entry["size"] = std::max({buffer.example(),
                              GivenBuffer::pointer_in(args_[buffer.argument]).bytes / buffer.unit, lanes}) /
                    lanes;
    entry["any_size"] = true;
  } else if (strided) {
    json::array shape, strides;
    for (auto run = buffer.runs.rbegin(); run != buffer.runs.rend(); ++run) {
      shape.emplace_back(text_of(run->extent, 1));
      strides.emplace_back(text_of(run->stride, 1));
    }
    entry["shape"] = std::move(shape);
    entry["strides"] = std::move(strides);
  } else {
    entry["size"] = text_of(buffer.runs[0].extent, lanes);
    if (buffer.runs[0].extent.size() == 1) buffer.length = buffer.runs[0].extent[0];
  }
  return true;
}

}  // namespace autotune::tuner
