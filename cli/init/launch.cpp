// The block, the grid and the dynamic shared memory.
#include <fmt/format.h>

#include "cli/init/plan.hpp"

namespace autotune::tuner::draft {
namespace {

// How far a kernel is searched for its indices. Each candidate costs a pass over the whole body.
constexpr std::size_t kMaxOpeningTokens = 4096;

std::size_t axes_of(const Plan& plan, std::string_view name) {
  return has(plan.reached, built_in(name, 2)) ? 3 : has(plan.reached, built_in(name, 1)) ? 2 : 1;
}

/// What each block covers along `axis`: the first multipliers of its index, other than sizes.
Tokens step_along(const Plan& plan, std::size_t axis) {
  const std::string index = built_in("blockIdx", axis);
  const Tokens& code = has(plan.body, index) ? plan.body : plan.reached;
  Tokens step;
  for (std::size_t i = 0; i < code.size() && step.empty(); ++i) {
    if (code[i] == index) step = multipliers(plan, code, i);
    std::erase_if(step, [&](const std::string& factor) { return factor == "1" || has(plan.sizes, factor); });
  }
  return step;
}

/// The parameter whose name says that it is the block's extent along `axis`.
std::string named_extent(const Plan& plan, std::size_t axis, std::size_t axes) {
  constexpr std::array<std::string_view, 3> kAxisWords{"x w width cols", "y h height rows", "z depth"};
  const auto launched = plan.number(plan.host.block.at(axis), Side::host);
  std::string any_axis;
  for (const auto& [name, knob] : plan.knobs) {
    if (plan.parameters_in(knob.name).empty() || (launched && knob.value && launched != knob.value) ||
        !names_threads(name))
      continue;
    if (sounds_like(name, kAxisWords.at(axis)) && (axes > 1 || sounds_like(name, "x"))) return knob.name;
    if (!sounds_like(name, "x y z w h width height depth rows cols m n k")) any_axis = knob.name;
  }
  return any_axis;
}

/// Empty if neither the launch nor the kernel ties it down.
std::string fixed_extent(const Plan& plan, std::size_t axis, std::size_t axes) {
  const Tokens& launched = plan.host.block.at(axis);
  const std::vector<Tokens> bounds = split_list(plan.kernel.launch_bounds);
  const auto is_kernels_macro = [&](const std::string& name) { return has(plan.fixed, name); };
  const Tokens named_by_host = closure(launched, plan.host.values);
  std::string own = plan.translate(launched, Side::host);
  if (!own.empty() && (!plan.number(launched, Side::host) ||
                       std::any_of(named_by_host.begin(), named_by_host.end(), is_kernels_macro)))
    return own;
  if (std::string named = named_extent(plan, axis, axes); !named.empty()) return named;
  for (const auto& [name, knob] : plan.knobs)  // As in `stencil<32, 6><<<grid, dim3(32, 6)>>>`.
    if (knob.value && std::to_string(*knob.value) == own && shapes_shared_memory(plan, name))
      return knob.name;
  const bool adapts = has(plan.reached, built_in("blockDim", axis));
  if (axes == 1 && !bounds.empty() && (!adapts || !plan.number(bounds[0]))) return plan.translate(bounds[0]);
  if (adapts) return {};
  for (const auto& [name, value] : plan.locals)  // As in `int thread_num = (BM / TM) * (BN / TN)`.
    if (axes == 1 && own.empty() && sounds_like(name, "thread threads") &&
        sounds_like(name, "num count total"))
      if (std::string count = plan.translate(value); !plan.parameters_in(count).empty()) return count;
  return own.empty() ? std::string(at(step_along(plan, axis), 0)) : own;
}

std::string add_block_parameter(Plan& plan, std::size_t axis, std::size_t axes) {
  const std::vector<Tokens> bounds = split_list(plan.kernel.launch_bounds);
  std::vector<std::int64_t> values{256, 64, 128, 512, 1024};
  if (axes > 1)
    values =
        axis == 0 ? std::vector<std::int64_t>{32, 8, 16, 64, 128} : std::vector<std::int64_t>{4, 1, 2, 8, 16};
  if (const auto most = bounds.empty() ? std::nullopt : plan.number(bounds[0]); most && axes == 1) {
    std::erase_if(values, [&](std::int64_t value) { return value > *most; });
    if (values.empty()) values = {*most};
  }
  std::string name =
      plan.fresh_name(axes == 1 ? "BLOCK" : fmt::format("BLOCK_{}", "XYZ"[axis]), plan.outline.tokens);
  plan.params.push_back({name, value_list(plan.number(plan.host.block.at(axis), Side::host), values)});
  return name;
}

/// What a thread's number is divided by on its way to `variable`, as by 32 for a warp to each row.
Tokens divisors(const Plan& plan, const std::string& variable, const std::string& index) {
  Tokens found;
  for (const std::string& name : closure({variable}, plan.locals)) {
    const Tokens value = definition(plan.locals, name);
    for (std::size_t i = 1; i < value.size(); ++i) {
      const bool shift = value[i] == ">" && at(value, i + 1) == ">";
      const std::size_t left = value[i - 1] == ")" ? partner(value, i - 1) : i - 1,
                        right = i + (shift ? 2 : 1);
      if ((!shift && value[i] != "/") || !plan.depends(slice(value, left, i), index)) continue;
      const std::string by = plan.translate(
          slice(value, right, at(value, right) == "(" ? partner(value, right) + 1 : right + 1));
      found.push_back(shift && !by.empty() ? "(1 << " + by + ")" : by);
    }
  }
  return found;
}

/// The factors of what the grid covers along `axis`, as the kernel shows them.
Tokens covered(const Plan& plan, std::size_t axis, std::size_t axes) {
  const std::string index = built_in("blockIdx", axis);
  const Tokens& whole = has(plan.body, index) ? plan.body : plan.reached;
  const Tokens code = slice(whole, 0, kMaxOpeningTokens);
  // The first bounded variable that follows from the block's index tells.
  for (std::size_t i = 0; i < code.size(); ++i)
    if (at(code, i + 1) == "=" && plan.depends({code[i]}, index))
      if (Tokens extent = plan.bound(code[i]); !extent.empty()) {
        for (const std::string& divisor : divisors(plan, code[i], index)) extent.push_back(divisor);
        return extent;
      }
  // The host's grid may have a size that the kernel is not told, such as the height of a matrix.
  if (const Tokens& launched = plan.host.grid.at(axis);
      !launched.empty() && plan.translate(launched, Side::host).empty())
    return {};
  if (plan.sizes.size() == 1) return plan.sizes;
  // Else the one size that is no stride of that index, and is named like the axis.
  constexpr std::array<std::string_view, 3> kAxisWords{"width cols w nx n", "height rows h ny m",
                                                       "depth nz batch"};
  Tokens sizes = plan.sizes;
  for (std::size_t i = 0; i < code.size() && sizes == plan.sizes; ++i)
    if (plan.depends({code[i]}, index))
      for (const std::string& factor : multipliers(plan, code, i)) std::erase(sizes, factor);
  if (axes > 1)
    std::erase_if(sizes, [&](const std::string& size) { return !sounds_like(size, kAxisWords.at(axis)); });
  return sizes.size() == 1 ? sizes : Tokens();
}

/// The host's grid, unless it would not keep up with the sizes or with what is tuned; else the kernel's.
std::string blocks_along(const Plan& plan, std::size_t axis, std::size_t axes) {
  const Tokens step = step_along(plan, axis), extent = covered(plan, axis, axes);
  std::string launched = plan.translate(plan.host.grid.at(axis), Side::host);
  if (!launched.empty() && has(plan.reached, built_in("gridDim", axis))) return launched;
  for (const std::string& parameter : plan.parameters_in(joined(step, " ")))
    if (!has(plan.parameters_in(launched), parameter)) launched.clear();
  if (plan.follows_sizes(launched)) return launched;
  if (!has(plan.reached, built_in("blockIdx", axis)))
    return launched.empty() && has(plan.reached, "threadIdx.x") ? "1" : launched;
  if (extent.empty() || has(extent, "") || has(step, "")) return {};
  const std::string all = bare(joined(extent, " * "));
  return step.empty() ? all : fmt::format("ceil_div({}, {})", all, joined(step, " * "));
}

std::string shape(const Tokens& extents) {
  Tokens items;
  for (const std::string& extent : extents)
    items.push_back(integer_literal(extent) ? extent : toml_expression(extent));
  return items.size() == 1 ? items[0] : "[" + joined(items, ", ") + "]";
}

void add_grid(Plan& plan) {
  const std::size_t axes = axes_of(plan, "blockIdx");
  std::string note = "the number of blocks";
  for (std::size_t axis = 0; axis < axes; ++axis) {
    if (!plan.grid.emplace_back(blocks_along(plan, axis, axes)).empty()) continue;
    const Tokens step = step_along(plan, axis);
    if (!plan.host.grid.at(axis).empty())
      note += plan.host.quote("launches", plan.host.grid.at(axis));
    else if (!step.empty() && !has(step, ""))
      note += fmt::format("; along {}, ceil_div(a size, {})", "xyz"[axis], joined(step, " * "));
  }
  plan.rank = std::max(axes, plan.sizes_in(joined(plan.grid, " ")).size());
  plan.launch.push_back({"grid", shape(plan.grid), note});
}

void add_shared(Plan& plan, const Tokens& block) {
  const Tokens& code = plan.reached;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i] != "extern" || !has(slice(code, i, i + 3), "__shared__")) continue;
    const Declaration array = plan.resolved(parse_declaration(slice(code, i, find_outside(code, i, ";"))));
    std::string bytes = plan.translate(plan.host.shared, Side::host),
                note = "the bytes of the extern __shared__ array " + array.name;
    if (bytes.empty()) note += plan.host.quote("gives", plan.host.shared);
    const std::string element = plan.type_size(array.type);
    if (plan.host.shared.empty() && !element.empty() && !has(array.type, "char") && !has(block, "") &&
        !bounded_by_argument(plan, array.name)) {
      bytes = joined(block, " * ") + " * " + element;
      note += ", taken to hold one element for each thread";
    }
    plan.launch.push_back({"shared", toml_expression(bytes), note});
    return;
  }
}

}  // namespace

void plan_launch(Plan& plan) {
  const std::size_t axes = axes_of(plan, "threadIdx");
  Tokens block;
  std::string note = "the threads of a block";
  for (std::size_t axis = 0; axis < axes; ++axis) {
    std::string& extent = plan.block.at(axis) = fixed_extent(plan, axis, axes);
    if (extent.empty() && has(plan.reached, built_in("blockDim", axis)))
      extent = add_block_parameter(plan, axis, axes);
    if (extent.empty()) note += plan.host.quote("launches", plan.host.block.at(axis));
    if (!extent.empty()) plan.host.bind(plan.host.block.at(axis), extent);
    block.push_back(extent);
  }
  if (axes > 1 && !has(block, "") && !plan.params.empty())
    plan.constraints.push_back({"", toml_string(joined(block, " * ") + " <= 1024")});
  plan.launch.push_back({"block", shape(block), note});
  add_grid(plan);
  add_shared(plan, block);
}

}  // namespace autotune::tuner::draft
