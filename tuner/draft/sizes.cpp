// Which scalars are problem sizes, and how far the kernel reaches into its buffers.
#include "tuner/draft/plan.hpp"
#include "tuner/spec/types.hpp"

namespace autotune::tuner::draft {
namespace {

bool is_size(const Plan& plan, const std::string& name) {
  if (among(name, "i cc in if or and not for else") ||
      sounds_like(name,
                  "radius seed offset iterations iters steps bins filter kernel mask pad padding stride "
                  "window dilation"))
    return false;
  if (among(lower_case(name), "m k nx ny nz nnz lda ldb ldc numel") ||
      sounds_like(
          name,
          "n w h num size count len length width height depth rows cols columns nrows ncols dim dimx dimy "
          "dimz batch channels elements total pitch planes"))
    return true;
  for (std::size_t i = 0; i < plan.body.size(); ++i)
    if (plan.body[i] == name && among(at(plan.body, i - 1), "< >=") && is_identifier(at(plan.body, i - 2)) &&
        plan.depends({plan.body[i - 2]}, "threadIdx.x"))
      return true;
  return false;
}

/// Whether `size` multiplies something in an index.
bool strides(const Plan& plan, const Tokens& index, const std::string& size) {
  const auto multiplies = [&](const Tokens& code) {
    for (std::size_t i = 0; i < code.size(); ++i)
      if (code[i] == size && (at(code, i - 1) == "*" || at(code, i + 1) == "*")) return true;
    return false;
  };
  return multiplies(index) || std::any_of(plan.locals.begin(), plan.locals.end(), [&](const auto& local) {
           return multiplies(local.second) && plan.depends(index, local.first);
         });
}

/// An index is taken to be a sum of bounded variables, each times its stride.
void add_factors(const Plan& plan, const Tokens& index, Tokens& factors, std::set<std::string>& seen) {
  for (std::size_t i = 0; i < index.size(); ++i) {
    const std::string& token = index[i];
    if (token == "[") i = partner(index, i);
    if (!is_identifier(token) || !seen.insert(token).second) continue;
    const Tokens bound = has(plan.sizes, token) ? Tokens() : plan.bound(token);
    factors.insert(factors.end(), bound.begin(), bound.end());
    if (const auto local = plan.locals.find(token); bound.empty() && local != plan.locals.end())
      add_factors(plan, local->second, factors, seen);
  }
}

}  // namespace

std::vector<Tokens> subscripts(const Plan& plan, std::string_view buffer) {
  std::vector<Tokens> indices;
  for (std::size_t i = 0; i < plan.body.size(); ++i)
    if (plan.body[i] == buffer && at(plan.body, i + 1) == "[") indices.push_back(inside(plan.body, i + 1));
  return indices;
}

Tokens extent_of(const Plan& plan, const std::string& buffer) {
  Tokens widest;
  for (const Tokens& index : subscripts(plan, buffer)) {
    Tokens factors;
    std::set<std::string> seen;
    add_factors(plan, index, factors, seen);
    // Beside a size, a fixed bound is that of a tile or a filter.
    const auto is_fixed = [&](const std::string& factor) { return !has(plan.sizes, factor); };
    if (!std::all_of(factors.begin(), factors.end(), is_fixed) ||
        (plan.depends(index, "blockIdx.x") && index.size() > 1 && !plan.sizes.empty()))
      std::erase_if(factors, is_fixed);
    // A stride that bounds nothing is a dimension too. With no other size, the matrix is square.
    for (const std::string& size : plan.sizes) {
      if (!seen.contains(size) || (has(factors, size) && factors.size() > 1)) continue;
      if (factors.empty()) factors.push_back(size);
      if (factors == Tokens{size} && plan.sizes.size() == 2 && strides(plan, index, size))
        factors = plan.sizes;
      else if ((factors.size() == 1 && strides(plan, index, size)) ||
               (!has(factors, size) && sounds_like(size, "channels batch")))
        factors.push_back(size);
    }
    if (factors.size() > widest.size()) widest = factors;
  }
  return widest;
}

void plan_sizes(Plan& plan) {
  for (const Declaration& written : plan.kernel.parameters) {
    const Declaration parameter = plan.resolved(written);
    const auto knob = plan.knobs.find(at(parameter.type, 0));
    const auto type =
        find_type(knob != plan.knobs.end() ? knob->second.type : plan.type_name(parameter.type));
    if (parameter.pointers == 0 && type && !type->floating() && type->lanes == 1 && type->bytes() >= 4 &&
        is_size(plan, parameter.name))
      plan.sizes.push_back(parameter.name);
  }
  std::size_t rank = has(plan.reached, "blockIdx.z") ? 3 : has(plan.reached, "blockIdx.y") ? 2 : 1;
  std::size_t seen = 0;
  for (const Declaration& parameter : plan.kernel.parameters)
    seen = std::max(seen, extent_of(plan, parameter.name).size());
  rank = std::max(rank, seen > 0 ? seen : plan.sizes.size());
  for (const std::string& size : plan.sizes)
    plan.problem.push_back({size,
                            sounds_like(size, "channels batch") && rank > 2 ? "4"
                            : rank == 1                                     ? "1_048_576"
                            : rank == 2                                     ? "1024"
                            : rank == 3                                     ? "256"
                                                                            : "64",
                            "a size that your application uses"});
}

}  // namespace autotune::tuner::draft
