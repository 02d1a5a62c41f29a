// How a Signature takes buffers that come with their shapes and strides.
#include "base/fail.hpp"
#include "runtime/signature.hpp"

namespace autotune::runtime {
namespace {

const autotune_view& view_in(const Arg& arg) { return *static_cast<const autotune_view*>(arg.value.pointer); }

/// Whether the first `count` axes step through memory as one would, whose stride is `stride`.
bool are_one_axis(const autotune_view& view, std::size_t count, std::int64_t stride) {
  if (view.strides == nullptr || std::count(view.shape, view.shape + view.rank, 0) > 0) return true;
  for (std::size_t axis = count; axis-- > 0;)
    if ((view.shape[axis] > 1 && view.strides[axis] != stride) ||
        __builtin_mul_overflow(stride, view.shape[axis], &stride))
      return false;
  return true;
}

/// A shape counts the spec's elements, which those of a view are not where the spec's are vectors.
bool can_compare(const autotune_view& view, std::size_t rank, const tuner::Type& type) {
  return rank > 0 && view.rank >= rank && (type.lanes == 1 || type.complex);
}

}  // namespace

Arg Signature::pointer_in(const Slot& slot, const Arg& arg) const {
  if (arg.kind != AUTOTUNE_ARG_VIEW) return arg;
  if (arg.value.pointer == nullptr || (view_in(arg).rank > 0 && view_in(arg).shape == nullptr))
    refuse(slot, "is a view without a shape");
  const autotune_view& view = view_in(arg);
  if (slot.type && can_compare(view, slot.axes.size(), *slot.type)) return view.data;
  if (!are_one_axis(view, view.rank, 1)) refuse(slot, "is not contiguous in row-major order");
  Arg data = view.data;
  if (data.bytes >= 0 || !slot.type || (slot.type->lanes > 1 && !slot.type->complex)) return data;
  data.bytes = slot.type->bytes();
  for (const std::int64_t extent : std::span(view.shape, view.rank))
    if (extent < 0 || __builtin_mul_overflow(data.bytes, extent, &data.bytes))
      refuse(slot, "has an impossible shape");
  return data;
}

std::optional<Layout> Signature::layout_of(const Call& call, std::size_t index) const {
  const Slot& slot = slots_[index];
  const Arg arg = given_for(call, index);
  if (arg.kind != AUTOTUNE_ARG_VIEW || !can_compare(view_in(arg), slot.axes.size(), *slot.type))
    return std::nullopt;
  const autotune_view& view = view_in(arg);
  // The axes that the spec does not have join its first, as a batch's do.
  const std::size_t joined = view.rank - slot.axes.size();
  Layout layout{slot.axes.size()};
  layout.extents.fill(1);
  std::int64_t packed = 1;
  for (std::size_t axis = view.rank; axis-- > 0;) {
    const std::size_t own = axis - std::min(axis, joined);
    // An axis that has one element may have any stride, and one that is too small would make a poor size.
    const std::int64_t given = view.strides != nullptr ? view.strides[axis] : packed;
    const std::int64_t stride = view.shape[axis] > 1 ? given : std::max(given, packed);
    if (layout.extents[own] == 1) layout.strides[own] = stride;
    if (view.shape[axis] < 0 || stride < 0) refuse(slot, "has a negative extent or stride");
    if (__builtin_mul_overflow(layout.extents[own], view.shape[axis], &layout.extents[own]) ||
        __builtin_mul_overflow(stride, std::max<std::int64_t>(view.shape[axis], 1), &packed))
      refuse(slot, "has an impossible shape");
  }
  if (!are_one_axis(view, joined + 1, layout.strides[0]))
    refuse(slot, fmt::format("has {} axes, and its first {} do not join into one", view.rank, joined + 1));
  return layout;
}

void Signature::take_sizes_of_views(Call& call) const {
  const auto take = [&](const std::optional<std::size_t>& size, std::int64_t value) {
    if (size && call.numbers[*size] < 0) call.numbers[*size] = value;
  };
  // The stride of an axis that has one element counts only where nothing else gives that size.
  for (const bool any_stride : {false, true})
    for (std::size_t i = 0; i < argument_count_; ++i) {
      const std::vector<AxisSizes>& axes = slots_[i].axes;
      const bool is_wanted = std::ranges::any_of(axes, [&](const AxisSizes& axis) {
        return (axis.extent && call.numbers[*axis.extent] < 0) ||
               (axis.stride && call.numbers[*axis.stride] < 0);
      });
      const std::optional<Layout> layout = is_wanted ? layout_of(call, i) : std::nullopt;
      for (std::size_t axis = 0; layout && axis < axes.size(); ++axis) {
        take(axes[axis].extent, layout->extents[axis]);
        if (any_stride || layout->extents[axis] > 1) take(axes[axis].stride, layout->strides[axis]);
      }
    }
}

void Signature::check_layout(std::size_t index, const Layout& given, const Layout& wanted) const {
  const auto part = [&](const auto& numbers) { return std::span(numbers).first(wanted.rank); };
  if (std::ranges::count(part(wanted.extents), 0) > 0) return;
  for (std::size_t axis = 0; axis < wanted.rank; ++axis)
    if (given.extents[axis] < wanted.extents[axis] ||
        (wanted.extents[axis] > 1 && given.strides[axis] != wanted.strides[axis]))
      refuse(slots_[index],
             fmt::format("must have the shape [{}] with strides [{}], and has [{}] with [{}]",
                         fmt::join(part(wanted.extents), ", "), fmt::join(part(wanted.strides), ", "),
                         fmt::join(part(given.extents), ", "), fmt::join(part(given.strides), ", ")));
}

}  // namespace autotune::runtime
