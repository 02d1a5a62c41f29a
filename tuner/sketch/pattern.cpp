#include "tuner/sketch/pattern.hpp"

#include <cmath>

namespace autotune::tuner {
namespace {

/// -1 unless all its products agree.
std::int64_t agreed_value(const Pattern::Guess& guess, const std::int64_t* sizes) {
  const std::int64_t value = value_of(guess[0], sizes);
  for (std::size_t i = 1; i < guess.size(); ++i)
    if (value_of(guess[i], sizes) != value) return -1;
  return value;
}

bool has_the_runs(const Pattern::Buffer& buffer, const GivenBuffer& given, const std::int64_t* sizes) {
  const std::int64_t count = given.count();
  const auto is_empty = [&](const Pattern::Run& run) {
    return run.extent.empty() || agreed_value(run.extent, sizes) == 0;
  };
  const auto is_above = [&](const Pattern::Floor& floor) { return floor.least(sizes) > count; };
  if (count < 0 || std::ranges::any_of(buffer.floors, is_above)) return false;
  if (count == 0) return std::ranges::any_of(buffer.runs, is_empty);
  std::size_t axis = given.rank();
  std::int64_t packed = 1;
  for (const Pattern::Run& run : buffer.runs) {
    const std::int64_t stride = agreed_value(run.stride, sizes),
                       wanted = run.extent.empty() ? INT64_MAX : agreed_value(run.extent, sizes);
    std::int64_t extent = 1;
    for (std::int64_t next = 0; axis > 0 && extent < wanted; --axis) {
      if (given.extent(axis - 1) != 1 &&
          (__builtin_mul_overflow(stride, extent, &next) || given.stride(axis - 1, packed) != next))
        break;
      extent *= given.extent(axis - 1);
      packed *= given.extent(axis - 1);
    }
    if (!run.extent.empty() && extent != wanted) return false;
  }
  return packed == count;
}

[[gnu::noinline]] bool has_the_layout(const Pattern::Buffer& buffer, const Arg& arg,
                                      const std::int64_t* sizes) {
  if (GivenBuffer::is_absent(arg) != buffer.absent ||
      (GivenBuffer::pointer_in(arg).element != buffer.element && !buffer.absent))
    return false;
  const GivenBuffer given(arg, buffer.unit);
  return buffer.runs.empty() || (given.has_length() && has_the_runs(buffer, given, sizes));
}

}  // namespace

std::int64_t GivenBuffer::count(std::size_t first, std::size_t end) const {
  std::int64_t count = 1;
  for (std::size_t axis = first; axis < std::min(end, rank()); ++axis)
    if (extent(axis) < 0 || __builtin_mul_overflow(count, extent(axis), &count)) return -1;
  return count;
}

std::int64_t value_of(const Pattern::Product& product, const std::int64_t* sizes) {
  std::int64_t value = product.factor;
  for (const std::uint8_t size : product.sizes)
    if (__builtin_mul_overflow(value, sizes[size], &value)) return -1;
  return value;
}

double padded_value_of(const Pattern::Product& product, const std::int64_t* sizes, std::int64_t padding) {
  auto value = static_cast<double>(product.factor);
  for (const std::uint8_t size : product.sizes)
    value *= static_cast<double>(sizes[size]) + static_cast<double>(padding);
  return value;
}

std::int64_t Pattern::Floor::least(const std::int64_t* sizes) const {
  constexpr double kBelowOne = 1 - 0x1p-48;  // So that the rounding of a share never adds an element.
  const double elements = std::ceil(share * kBelowOne * padded_value_of(product, sizes, padding)) +
                          static_cast<double>(value_of(extra, sizes));
  return static_cast<std::int64_t>(std::clamp(elements, 0.0, 0x1p62));
}

std::int64_t Pattern::Buffer::example() const {
  std::int64_t count = 1;
  for (const Run& run : runs) count *= run.example;
  return count;
}

std::int64_t Pattern::Size::in(std::span<const Arg> args) const {
  const Arg& arg = args[argument];
  if (rank == 0) {
    const bool is_integer = arg.kind <= AUTOTUNE_ARG_UINT || arg.kind == AUTOTUNE_ARG_ADDRESS;
    return is_integer && arg.value.integer < std::int64_t{1} << 53 ? arg.value.integer : -1;
  }
  const autotune_view* view = GivenBuffer::view_in(arg);
  if (view == nullptr || view->rank < rank) return -1;
  // The axes that the spec does not have join its first.
  const std::size_t own = view->rank - rank + axis;
  return GivenBuffer(arg, 1).count(axis == 0 ? 0 : own, own + 1);
}

[[gnu::hot, gnu::flatten]] bool Pattern::admits(std::span<const Arg> args, Arg* plain) const {
  if (args.size() != count && (args.size() != count + 1 || args.back().kind != AUTOTUNE_ARG_WORKSPACE))
    return false;
  std::array<std::int64_t, kMaxNames> values;  // NOLINT(*-member-init): each is written before it is read.
  std::int64_t* value = values.data();
  for (const Size& size : sizes)
    if ((*value++ = size.in(args)) < 0) return false;
  for (const auto& [argument, wanted] : flags)
    if (args[argument].value.integer != wanted) return false;
  for (const std::size_t argument : negatives)
    if (args[argument].value.integer >= 0) return false;
  for (std::size_t i = 0; i < args.size(); ++i) plain[i] = args[i];
  for (const Buffer& buffer : buffers) {
    const Arg& arg = args[buffer.argument];
    const autotune_view* view = GivenBuffer::view_in(arg);
    // This is the usual case, in which only the length is left to compare.
    if (view != nullptr && view->strides == nullptr && view->data.element == buffer.element &&
        buffer.length.factor > 0) [[likely]] {
      if (const std::int64_t length = GivenBuffer(arg, 1).count();
          length < 0 || length != value_of(buffer.length, values.data()))
        return false;
    } else if (!has_the_layout(buffer, arg, values.data())) {
      return false;
    } else if (buffer.runs.empty()) {
      continue;
    }
    Arg& passed = plain[buffer.argument] = view != nullptr ? view->data : arg;
    if (buffer.length.factor > 0 || !buffer.has_any_size()) passed.bytes = -1;
  }
  return true;
}

}  // namespace autotune::tuner
