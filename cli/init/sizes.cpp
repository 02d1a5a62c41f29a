// Which scalars are problem sizes, and how far the kernel reaches into its buffers.
#include <set>

#include "cli/init/plan.hpp"

namespace autotune::tuner::draft {
namespace {

// Each subscript and each name in it costs a pass over the body, and generated kernels have thousands.
constexpr std::ptrdiff_t kSubscriptsAtEachEnd = 16;
constexpr std::size_t kMaxNamesInIndex = 64;

bool is_size(const Plan& plan, const std::string& name) {
  if (among(name, "i cc in if or and not for else") ||
      sounds_like(name,
                  "radius seed offset iterations iters steps bins filter kernel "
                  "mask pad padding stride window dilation "
                  "block blocks threads tile tiles log"))
    return false;
  if (const Tokens passed = definition(plan.host.arguments, name);
      passed.size() == 1 && !integer_literal(passed[0]))
    for (const auto& [buffer, bytes] : plan.host.allocations)
      if (has(closure(bytes, plan.host.values), passed[0])) return true;
  if (among(lower_case(name), "m k nx ny nz nnz lda ldb ldc numel") ||
      sounds_like(
          name,
          "n w h num size count len length width height depth rows cols columns nrows ncols dim dimx dimy "
          "dimz batch channels elements total pitch planes"))
    return true;
  for (std::size_t i = 0; i < plan.body.size(); ++i)
    if (plan.body[i] == name && among(at(plan.body, i - 1), "< >=") && is_identifier(at(plan.body, i - 2)) &&
        (plan.depends({plan.body[i - 2]}, "threadIdx.x") || plan.depends({plan.body[i - 2]}, "threadIdx.y")))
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
  const Tokens names = closure(index, plan.locals);
  return multiplies(index) || std::any_of(names.begin(), names.end(), [&](const std::string& name) {
           return multiplies(definition(plan.locals, name));
         });
}

/// An index is taken to be a sum of bounded variables, each times its stride. `scale` gets a fixed
/// stride, as of a pixel's channels.
void add_factors(const Plan& plan, const Tokens& index, Tokens& factors, std::set<std::string>& seen,
                 std::string& scale) {
  for (std::size_t i = 0; i < index.size() && seen.size() < kMaxNamesInIndex; ++i) {
    const std::string& token = index[i];
    if (token == "[") i = partner(index, i);
    if (!is_identifier(token) || !seen.insert(token).second) continue;
    const std::size_t known = factors.size();
    const Tokens bound = has(plan.sizes, token) ? Tokens() : plan.bound(token, Plan::Bound::widest);
    factors.insert(factors.end(), bound.begin(), bound.end());
    if (const auto local = plan.locals.find(token); bound.empty() && local != plan.locals.end())
      add_factors(plan, local->second, factors, seen, scale);
    if (factors.size() > known && plan.depends({token}, "threadIdx.x"))
      for (const std::string& factor : multipliers(plan, index, i))
        if (integer_literal(factor) > 1) scale = factor;
  }
}

}  // namespace

std::vector<Tokens> subscripts(const Plan& plan, std::string_view buffer) {
  std::vector<Tokens> indices;
  for (std::size_t i = 0; i < plan.body.size(); ++i)
    if (plan.body[i] == buffer && at(plan.body, i + 1) == "[") indices.push_back(inside(plan.body, i + 1));
  if (std::ssize(indices) > 2 * kSubscriptsAtEachEnd)
    indices.erase(indices.begin() + kSubscriptsAtEachEnd, indices.end() - kSubscriptsAtEachEnd);
  return indices;
}

Tokens extent_of(const Plan& plan, const std::string& buffer) {
  Tokens widest;
  for (const Tokens& index : subscripts(plan, buffer)) {
    Tokens factors;
    std::set<std::string> seen;
    std::string scale;
    add_factors(plan, index, factors, seen, scale);
    // Beside a size, a fixed bound is that of a tile or a filter.
    const auto is_fixed = [&](const std::string& factor) { return plan.sizes_in(factor).empty(); };
    if (!std::all_of(factors.begin(), factors.end(), is_fixed) ||
        (plan.depends(index, "blockIdx.x") && index.size() > 1 && !plan.sizes.empty()))
      std::erase_if(factors, is_fixed);
    // A stride that bounds nothing is a dimension too. With no other size, the matrix is square.
    for (const std::string& size : plan.sizes) {
      if (!seen.contains(size) || (has(factors, size) && factors.size() > 1)) continue;
      const bool stride = strides(plan, index, size);
      if (stride && (factors.empty() || factors == Tokens{size})) {
        factors = whole_problem(plan);
        if (factors.empty()) return {};
        factors.resize(2, size);
      } else if (has(factors, size)) {
        continue;
      } else if (factors.empty() || (factors.size() == 1 && stride) || sounds_like(size, "channels batch")) {
        factors.push_back(size);
      } else {
        return {};
      }
    }
    if (!scale.empty() && !std::all_of(factors.begin(), factors.end(), is_fixed)) factors.push_back(scale);
    if (factors.size() > widest.size()) widest = factors;
  }
  return widest;
}

bool bounded_by_argument(const Plan& plan, std::string_view array) {
  for (const Tokens& index : subscripts(plan, array))
    for (const Declaration& parameter : plan.kernel.parameters) {
      const Tokens test{std::string(at(index, 0)), "<", parameter.name};
      if (std::search(plan.body.begin(), plan.body.end(), test.begin(), test.end()) != plan.body.end())
        return true;
    }
  return false;
}

Tokens whole_problem(const Plan& plan) {
  return plan.sizes.size() <= 2 && !has(plan.grid, "") ? plan.sizes : Tokens();
}

void plan_sizes(Plan& plan) {
  std::map<std::string, std::int64_t> values;  // Read first, since a variable that is bound has no number.
  for (const auto& [name, passed] : plan.host.arguments)
    values[name] = plan.number(passed, Side::host).value_or(0);
  // What the host works out comes last, so that `n` can follow from `w * h`.
  for (const bool worked_out : {false, true})
    for (const Declaration& written : plan.kernel.parameters) {
      const Declaration parameter = plan.resolved(written);
      const std::string& name = parameter.name;
      const Tokens passed = definition(plan.host.arguments, name);
      if (parameter.pointers > 0 || !plan.is_index(parameter.type) || !is_size(plan, name) ||
          worked_out != (plan.host.copies(passed).back().size() > 1))
        continue;
      if ((worked_out || sounds_like(name, "pitch ld lda ldb ldc")) &&
          !plan.sizes_in(plan.translate(passed, Side::host)).empty())
        continue;
      plan.sizes.push_back(name);
      plan.problem.push_back(values[name] > 0
                                 ? Entry{name, std::to_string(values[name]), "the size that the host passes"}
                                 : Entry{name});
      plan.host.bind(passed, name);
    }
}

void plan_problem(Plan& plan) {
  const auto is_open = [](const Entry& entry) {
    return entry.value.find("size = " + kTodo) != std::string::npos;
  };
  if (plan.problem.empty() &&
      (has(plan.grid, "") || std::any_of(plan.args.begin(), plan.args.end(), is_open)))
    plan.problem.push_back({plan.fresh_name("n", plan.reached), "",
                            "a size for the TODOs to use; rename it, add others or remove it"});
  // As in an n-body kernel, each thread may loop over the whole of a size.
  bool quadratic = false;
  const Tokens& body = plan.body;
  for (std::size_t i = 0; i < body.size(); ++i)
    quadratic |= has(plan.sizes, body[i]) && at(body, i - 1) == "<" && at(body, i - 3) == ";" &&
                 definition(plan.locals, at(body, i - 2)) == Tokens{"0"} && has(plan.reached, "blockIdx.x");
  constexpr std::array kDefaults{"1_048_576", "1024", "256", "64"};
  for (Entry& size : plan.problem) {
    if (size.note.empty()) size.note = "a size that your application uses";
    if (!size.value.empty()) continue;
    size.value = sounds_like(size.key, "channels batch") && plan.rank > 2 ? "4"
                 : quadratic && plan.rank == 1                            ? "16_384"
                                               : kDefaults.at(std::min(plan.rank, kDefaults.size()) - 1);
  }
}

}  // namespace autotune::tuner::draft
