// Guesses the block, the grid and the dynamic shared memory.
#include "cli/init/draft.hpp"

namespace autotune::init {
namespace {

// Only this much of a kernel is searched for its indices, since each candidate costs a pass over the body.
constexpr std::size_t kMaxOpeningTokens = 4096;

bool uses(const Draft& draft, std::string_view built_in, std::size_t axis) {
  // Cooperative groups read the built-ins for the kernel.
  return has(draft.reached, along(built_in, axis)) ||
         (axis == 0 && built_in == "blockDim" && has_any(draft.body, "meta_group_size num_threads"));
}

std::size_t axes_of(const Draft& draft, std::string_view built_in) {
  return uses(draft, built_in, 2) ? 3 : uses(draft, built_in, 1) ? 2 : 1;
}

/// What each block covers along `axis`: the first multipliers of its index, other than sizes.
Strings step_along(const Draft& draft, std::size_t axis) {
  const std::string index = along("blockIdx", axis);
  const Tokens& code = has(draft.body, index) ? draft.body : draft.reached;
  Strings step;
  for (std::size_t i = 0; i < code.size() && step.empty(); ++i) {
    if (code[i] == index) step = draft.multipliers(code, i);
    std::erase_if(step, [&](const std::string& factor) { return factor == "1" || has(draft.sizes, factor); });
  }
  return step;
}

/// The parameter whose name says that it is the block's extent along `axis`.
std::string named_extent(const Draft& draft, std::size_t axis, std::size_t axes) {
  constexpr std::array<std::string_view, 3> kAxisWords{"x w width cols", "y h height rows", "z depth"};
  const auto launched = draft.number(draft.host.block.at(axis), Side::host);
  std::string any_axis;
  for (const auto& [name, knob] : draft.knobs) {
    if (draft.parameters_in(knob.name).empty() || (launched && knob.value && launched != knob.value) ||
        !names_threads(name))
      continue;
    if (sounds_like(name, kAxisWords.at(axis)) && (axes > 1 || sounds_like(name, "x"))) return knob.name;
    if (!sounds_like(name, "x y z w h width height depth rows cols m n k")) any_axis = knob.name;
  }
  return any_axis;
}

/// The block's extent along `axis`. It is empty if neither the launch nor the kernel ties it down.
std::string fixed_extent(const Draft& draft, std::size_t axis, std::size_t axes) {
  const Tokens& launched = draft.host.block.at(axis);
  const Tokens& most = draft.kernel.max_threads;
  std::string own = draft.expression(launched, Side::host);
  // A block such as `min(width, 1024)` shows that the kernel loops over what its threads leave.
  if (own.starts_with("min(") && draft.parameters_in(own).empty() && uses(draft, "blockDim", axis))
    own.clear();
  if (!own.empty() &&
      (!draft.number(launched, Side::host) ||
       has_any(closure(launched, draft.host.values), Words(draft.fixed.begin(), draft.fixed.end()))))
    return own;
  if (std::string named = named_extent(draft, axis, axes); !named.empty()) return named;
  for (const auto& [name, knob] : draft.knobs)  // This finds `stencil<32, 6><<<grid, dim3(32, 6)>>>`.
    if (knob.value && std::to_string(*knob.value) == own && shapes_shared_memory(draft, name))
      return knob.name;
  const bool adapts = uses(draft, "blockDim", axis);
  if (axes == 1 && !most.empty() && (!adapts || !draft.number(most))) return draft.expression(most);
  if (adapts) return {};
  for (const auto& [name, value] : draft.locals)  // This finds `int thread_num = (BM / TM) * (BN / TN)`.
    if (axes == 1 && own.empty() && sounds_like(name, "thread threads") &&
        sounds_like(name, "num count total"))
      if (std::string count = draft.expression(value); !draft.parameters_in(count).empty()) return count;
  const Strings step = step_along(draft, axis);
  return own.empty() && !step.empty() ? step[0] : own;
}

std::string add_block_parameter(Draft& draft, std::size_t axis, std::size_t axes) {
  std::vector<std::int64_t> values = kBlockSizes;
  if (axes > 1 && axis == 0) values = {32, 8, 16, 64, 128};
  if (axis > 0) values = {4, 1, 2, 8, 16};
  if (const auto most = draft.number(draft.kernel.max_threads); most && axes == 1) {
    std::erase_if(values, [&](std::int64_t value) { return value > *most; });
    if (values.empty()) values = {*most};
  }
  std::string name =
      draft.fresh_name(axes == 1 ? "BLOCK" : fmt::format("BLOCK_{}", "XYZ"[axis]), draft.parsed.tokens);
  draft.params.push_back({name, toml_list(draft.number(draft.host.block.at(axis), Side::host), values)});
  return name;
}

/// What a thread's number is divided by on its way to `variable`, as by 32 for a warp to each row.
Strings divisors(const Draft& draft, std::string_view variable, std::string_view index) {
  Strings found;
  for (const std::string_view name : closure({variable}, draft.locals)) {
    const Tokens& value = definition(draft.locals, name);
    for (std::size_t i = 1; i < value.size(); ++i) {
      const bool shift = value[i] == ">" && at(value, i + 1) == ">";
      const std::size_t left = value[i - 1] == ")" ? partner(value, i - 1) : i - 1;
      const std::size_t right = i + (shift ? 2 : 1);
      if ((!shift && value[i] != "/") || !draft.depends(slice(value, left, i), index)) continue;
      const std::string by = draft.expression(slice(value, right, past(value, right)));
      found.push_back(shift && !by.empty() ? "(1 << " + by + ")" : by);
    }
  }
  return found;
}

/// The factors of what the grid covers along `axis`, as the kernel shows them.
Strings covered(const Draft& draft, std::size_t axis, std::size_t axes) {
  const std::string index = along("blockIdx", axis);
  const Tokens code = slice(has(draft.body, index) ? draft.body : draft.reached, 0, kMaxOpeningTokens);
  // The best evidence is the limit of the first variable that follows from the block's index.
  for (std::size_t i = 0; i < code.size(); ++i)
    if (at(code, i + 1) == "=" && draft.depends({code[i]}, index))
      if (Strings extent = draft.limit_of(code[i], Draft::Limit::first); !extent.empty()) {
        append(extent, divisors(draft, code[i], index));
        return extent;
      }
  // The host's grid may have a size that the kernel is not told, such as the height of a matrix.
  if (const Tokens& launched = draft.host.grid.at(axis);
      !launched.empty() && draft.expression(launched, Side::host).empty())
    return {};
  if (draft.sizes.size() == 1) return draft.sizes;
  // Otherwise it is the one size that is no stride of that index, and is named like the axis.
  constexpr std::array<std::string_view, 3> kAxisWords{"width cols w nx n", "height rows h ny m",
                                                       "depth nz batch"};
  Strings sizes = draft.sizes;
  for (std::size_t i = 0; i < code.size() && sizes == draft.sizes; ++i)
    if (draft.depends({code[i]}, index))
      for (const std::string& factor : draft.multipliers(code, i)) std::erase(sizes, factor);
  if (axes > 1)
    std::erase_if(sizes, [&](const std::string& size) { return !sounds_like(size, kAxisWords.at(axis)); });
  return sizes.size() == 1 ? sizes : Strings();
}

/// The grid's extent. It is the host's if that follows the sizes and the parameters, and else the kernel's.
std::string blocks_along(const Draft& draft, std::size_t axis, std::size_t axes) {
  const Strings step = step_along(draft, axis), extent = covered(draft, axis, axes);
  std::string launched = draft.expression(draft.host.grid.at(axis), Side::host);
  if (!launched.empty() && uses(draft, "gridDim", axis)) return launched;
  for (const std::string& parameter : draft.parameters_in(joined(step, " ")))
    if (!has(draft.parameters_in(launched), parameter)) launched.clear();
  if (draft.follows_sizes(launched)) return launched;
  if (!uses(draft, "blockIdx", axis))
    return launched.empty() && has(draft.reached, "threadIdx.x") ? "1" : launched;
  if (extent.empty() || has(extent, "") || has(step, "")) return {};
  const std::string all = bare(joined(extent, " * "));
  return step.empty() ? all : fmt::format("ceil_div({}, {})", all, joined(step, " * "));
}

std::string toml_shape(Strings extents) {
  for (std::string& extent : extents) extent = toml_value(extent);
  return extents.size() == 1 ? extents[0] : "[" + joined(extents, ", ") + "]";
}

void add_grid(Draft& draft) {
  const std::size_t axes = axes_of(draft, "blockIdx");
  std::string note = "the number of blocks";
  for (std::size_t axis = 0; axis < axes; ++axis) {
    if (!draft.grid.emplace_back(blocks_along(draft, axis, axes)).empty()) continue;
    const Strings step = step_along(draft, axis);
    if (!draft.host.grid.at(axis).empty())
      note += draft.host.quote("launches", draft.host.grid.at(axis));
    else if (!step.empty() && !has(step, ""))
      note += fmt::format("; along {}, ceil_div(a size, {})", "xyz"[axis], joined(step, " * "));
  }
  draft.rank = std::max(axes, draft.sizes_in(joined(draft.grid, " ")).size());
  draft.launch.push_back({"grid", toml_shape(draft.grid), note});
}

void add_shared(Draft& draft, const Strings& block) {
  const Tokens& code = draft.reached;
  for (const std::size_t i : positions(code, "extern")) {
    if (!has(slice(code, i, i + 3), "__shared__")) continue;
    const Variable array = draft.resolved(parse_variable(slice(code, i, find_outside(code, i, ";"))));
    std::string bytes = draft.expression(draft.host.shared, Side::host);
    std::string note = fmt::format("the bytes of the extern __shared__ array {}", array.name);
    if (bytes.empty()) note += draft.host.quote("gives", draft.host.shared);
    const std::string element = draft.type_size(array.type);
    if (draft.host.shared.empty() && !element.empty() && !has(array.type, "char") && !has(block, "") &&
        !bounded_by_argument(draft, array.name)) {
      bytes = joined(block, " * ") + " * " + element;
      note += ", taken to hold one element for each thread";
    }
    draft.launch.push_back({"shared", toml_expression(bytes), note});
    return;
  }
}

}  // namespace

void draft_launch(Draft& draft) {
  const std::size_t axes = axes_of(draft, "threadIdx");
  Strings block;
  std::string note = "the threads of a block";
  for (std::size_t axis = 0; axis < axes; ++axis) {
    std::string& extent = draft.block.at(axis) = fixed_extent(draft, axis, axes);
    if (extent.empty() && uses(draft, "blockDim", axis)) extent = add_block_parameter(draft, axis, axes);
    if (extent.empty()) note += draft.host.quote("launches", draft.host.block.at(axis));
    if (!extent.empty()) draft.host.bind(draft.host.block.at(axis), extent);
    block.push_back(extent);
  }
  if (axes > 1 && !has(block, "") && !draft.params.empty())
    draft.constraints.push_back({"", toml_string(joined(block, " * ") + " <= 1024")});
  draft.launch.push_back({"block", toml_shape(block), note});
  add_grid(draft);
  add_shared(draft, block);
}

}  // namespace autotune::init
