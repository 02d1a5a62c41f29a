// The block, the grid and the dynamic shared memory.
#include <fmt/format.h>

#include "tuner/draft/plan.hpp"

namespace autotune::tuner::draft {
namespace {

std::string built_in(std::string_view name, std::size_t axis) {
  return fmt::format("{}.{}", name, "xyz"[axis]);
}

std::size_t axes_of(const Plan& plan, std::string_view name) {
  return has(plan.reached, built_in(name, 2)) ? 3 : has(plan.reached, built_in(name, 1)) ? 2 : 1;
}

/// What the token at `index` is multiplied by, within its own product and those that enclose it. A factor
/// that a spec cannot express is empty.
Tokens multipliers(const Plan& plan, const Tokens& code, std::size_t index) {
  Tokens factors;
  for (std::size_t first = index, last = index;;) {
    while (at(code, last + 1) == "*") {
      const std::size_t end = at(code, last + 2) == "(" ? partner(code, last + 2) : last + 2;
      factors.push_back(plan.translate(slice(code, last + 2, end + 1), false));
      last = end;
    }
    while (first >= 2 && at(code, first - 1) == "*") {
      const std::size_t begin =
          std::min(code[first - 2] == ")" ? partner(code, first - 2) : first, first - 2);
      factors.push_back(plan.translate(slice(code, begin, first - 1), false));
      first = begin;
    }
    last = find_outside(code, last + 1, "; ,");
    if (at(code, last) != ")" || partner(code, last) >= first) break;
    first = partner(code, last);
  }
  std::erase_if(factors, [&](const std::string& factor) { return has(plan.sizes, factor); });
  return factors;
}

/// The block of the source's own launch, as it is written.
std::vector<Tokens> launched_block(const Plan& plan) {
  const std::vector<Tokens> launch = plan.host_launch().second;
  if (launch.size() < 2) return {};
  if (at(launch[1], 0) == "dim3") return split_list(inside(launch[1], 1));
  const Tokens& code = plan.outline.tokens;
  for (std::size_t i = 1; i < code.size() && launch[1].size() == 1; ++i) {
    if (code[i] != launch[1][0] || !is_identifier(code[i - 1])) continue;
    const std::size_t value = i + (at(code, i + 1) == "=" ? 2 : 1) + (at(code, i + 2) == "dim3" ? 1 : 0);
    if (code[i - 1] == "dim3" && among(at(code, value), "( {")) return split_list(inside(code, value));
    if (at(code, i + 1) == "=") return {slice(code, value, find_outside(code, value, "; ,"))};
  }
  return {launch[1]};
}

/// The parameter whose name says that it is the block's extent along `axis`.
std::string named_extent(const Plan& plan, std::size_t axis, std::size_t axes) {
  constexpr std::array<std::string_view, 3> kAxisWords{"x w width cols", "y h height rows", "z depth"};
  std::string any_axis;
  for (const auto& [name, knob] : plan.knobs) {
    if (!knob.tuned || !sounds_like(name, "block blocksize blockdim blk threads nthreads tpb bs") ||
        (sounds_like(name, "per") && !sounds_like(name, "threads")))
      continue;
    if (sounds_like(name, kAxisWords.at(axis)) && (axes > 1 || sounds_like(name, "x"))) return knob.name;
    if (!sounds_like(name, "x y z w h width height depth rows cols m n k")) any_axis = knob.name;
  }
  return any_axis;
}

/// From the kernel's code; empty if that does not tie it down.
std::string fixed_extent(const Plan& plan, std::size_t axis, std::size_t axes) {
  const std::vector<Tokens> launched = launched_block(plan), bounds = split_list(plan.kernel.launch_bounds);
  std::string own = axis < launched.size() ? plan.translate(launched[axis], false) : "";
  if (!own.empty() && !plan.number(launched[axis])) return own;
  if (std::string named = named_extent(plan, axis, axes); !named.empty()) return named;
  const bool adapts = has(plan.reached, built_in("blockDim", axis));
  if (axes == 1 && !bounds.empty() && (!adapts || !plan.number(bounds[0])))
    return plan.translate(bounds[0], false);
  if (adapts) return {};
  if (!own.empty()) return own;
  for (std::size_t i = 0; i < plan.body.size(); ++i)
    if (plan.body[i] == built_in("blockIdx", axis))
      if (const Tokens factors = multipliers(plan, plan.body, i); !factors.empty()) return factors[0];
  return {};
}

void add_block_parameter(Plan& plan, std::size_t axis, std::size_t axes) {
  const std::vector<Tokens> launched = launched_block(plan), bounds = split_list(plan.kernel.launch_bounds);
  std::vector<std::int64_t> values{256, 64, 128, 512, 1024};
  if (axes > 1)
    values =
        axis == 0 ? std::vector<std::int64_t>{32, 8, 16, 64, 128} : std::vector<std::int64_t>{4, 1, 2, 8, 16};
  if (const auto most = bounds.empty() ? std::nullopt : plan.number(bounds[0]); most && axes == 1) {
    std::erase_if(values, [&](std::int64_t value) { return value > *most; });
    if (values.empty()) values = {*most};
  }
  const std::string name = plan.fresh_name(axes == 1 ? "BLOCK" : fmt::format("BLOCK_{}", "XYZ"[axis]));
  plan.params.push_back(
      {name, value_list(axis < launched.size() ? plan.number(launched[axis]) : std::nullopt, values)});
  plan.block.at(axis) = name;
}

std::string blocks_along(const Plan& plan, std::size_t axis, std::size_t axes) {
  const std::string index = built_in("blockIdx", axis);
  if (!has(plan.reached, index)) return "1";
  const Tokens& code = has(plan.body, index) ? plan.body : plan.reached;
  Tokens step, extent;
  for (std::size_t i = 0; i < code.size() && step.empty(); ++i)
    if (code[i] == index) step = multipliers(plan, code, i);
  // The first bounded variable that follows from the block's index tells what the axis covers.
  for (std::size_t i = 0; i < code.size() && extent.empty(); ++i)
    if (at(code, i + 1) == "=" && plan.depends({code[i]}, index)) extent = plan.bound(code[i]);
  constexpr std::array<std::string_view, 3> kAxisWords{"width cols w nx n", "height rows h ny m",
                                                       "depth nz batch"};
  for (const std::string& size : plan.sizes)
    if (extent.empty() && axes > 1 && sounds_like(size, kAxisWords.at(axis))) extent = {size};
  if (extent.empty() && !plan.sizes.empty() && plan.sizes.size() <= axes + 1)
    extent = {plan.sizes[std::min(axis, plan.sizes.size() - 1)]};
  if (extent.empty() || has(step, "")) return {};
  const std::string all = joined(extent, " * ");
  return step.empty() ? all : fmt::format("ceil_div({}, {})", all, joined(step, " * "));
}

std::string shape(Tokens extents) {
  for (std::string& extent : extents)
    if (!integer_literal(extent)) extent = extent.empty() ? kTodo : toml_string(extent);
  return extents.size() == 1 ? extents[0] : "[" + joined(extents, ", ") + "]";
}

void add_shared(Plan& plan, const Tokens& block) {
  const Tokens& code = plan.reached;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i] != "extern" || !has(slice(code, i, i + 3), "__shared__")) continue;
    const Declaration array = plan.resolved(parse_declaration(slice(code, i, find_outside(code, i, ";"))));
    const std::string type = plan.type_name(array.type);
    if (type.empty() || has(array.type, "char") || has(block, ""))
      plan.launch.push_back({"shared", kTodo, "the bytes of the extern __shared__ array " + array.name});
    else
      plan.launch.push_back(
          {"shared",
           toml_string(fmt::format("{} * sizeof({})", joined(block, " * "),
                                   plan.knobs.contains(array.type[0]) ? type : "'" + type + "'")),
           "the bytes of " + array.name + ", taken to hold one element for each thread"});
    return;
  }
}

}  // namespace

void plan_launch(Plan& plan) {
  const std::size_t axes = axes_of(plan, "threadIdx"), grid_axes = axes_of(plan, "blockIdx");
  Tokens block, grid;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    plan.block.at(axis) = fixed_extent(plan, axis, axes);
    if (plan.block.at(axis).empty() && has(plan.reached, built_in("blockDim", axis)))
      add_block_parameter(plan, axis, axes);
    block.push_back(plan.block.at(axis));
  }
  if (axes > 1 && !has(block, "") && !plan.params.empty())
    plan.constraints.push_back({"", toml_string(joined(block, " * ") + " <= 1024")});
  for (std::size_t axis = 0; axis < grid_axes; ++axis) grid.push_back(blocks_along(plan, axis, grid_axes));
  if (!has(plan.reached, "blockIdx.x") && !has(plan.reached, "threadIdx.x")) grid[0].clear();
  plan.launch.push_back({"block", shape(block), "the threads of a block"});
  plan.launch.push_back({"grid", shape(grid), "the number of blocks"});
  add_shared(plan, block);
}

}  // namespace autotune::tuner::draft
