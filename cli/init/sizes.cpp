// Guesses which scalars are problem sizes, and how far the kernel reaches into its buffers.
#include "cli/init/draft.hpp"

namespace autotune::init {
namespace {

// Each subscript and each name in it costs a pass over the body, and generated kernels have thousands.
constexpr std::ptrdiff_t kSubscriptsAtEachEnd = 16;
constexpr std::size_t kMaxNamesInIndex = 64;

bool is_size(const Draft& draft, std::string_view name) {
  if (among(name, "i cc in if or and not for else") ||
      sounds_like(name,
                  "radius seed offset iterations iters steps bins filter kernel "
                  "mask pad padding stride window dilation "
                  "block blocks threads tile tiles log"))
    return false;
  if (const Tokens& passed = definition(draft.host.arguments, name);
      passed.size() == 1 && !integer_literal(passed[0]))
    for (const auto& [buffer, bytes] : draft.host.allocations)
      if (has(closure(bytes, draft.host.values), passed[0])) return true;
  const bool is_letter = name.size() <= 2 && name[0] >= 'A' && name[0] <= 'Z';
  if (is_letter || among(lower_case(name), "d m k nx ny nz nnz lda ldb ldc numel") ||
      sounds_like(
          name,
          "n w h num size count len length width height depth rows cols columns nrows ncols dim dimx dimy "
          "dimz batch channels elements total pitch planes"))
    return true;
  return std::ranges::any_of(positions(draft.body, name), [&](std::size_t i) {
    return among(at(draft.body, i - 1), "< >=") && is_identifier(at(draft.body, i - 2)) &&
           has_any(closure({draft.body[i - 2]}, draft.locals), "threadIdx.x threadIdx.y");
  });
}

/// Whether `size` multiplies something in `index`, or in a variable that it depends on.
bool is_stride(const Draft& draft, const Tokens& index, std::string_view size) {
  Tokens code = index;
  for (const std::string_view name : closure(index, draft.locals)) {
    code.emplace_back(";");
    append(code, definition(draft.locals, name));
  }
  return std::ranges::any_of(positions(code, size),
                             [&](std::size_t i) { return at(code, i - 1) == "*" || at(code, i + 1) == "*"; });
}

/// An index, taken as a sum of variables that each have a limit and a stride.
struct IndexParts {
  Strings limits;
  Words names;        ///< All names in the index, and in the values of those variables that have no limit.
  std::string scale;  ///< A fixed stride, such as the number of a pixel's channels.
};

void add_parts(const Draft& draft, const Tokens& index, IndexParts& parts) {
  for (std::size_t i = 0; i < index.size() && parts.names.size() < kMaxNamesInIndex; ++i) {
    const std::string_view token = index[i];
    if (token == "[") i = partner(index, i);
    if (!is_identifier(token) || !parts.names.insert(token).second) continue;
    const std::size_t known = parts.limits.size();
    if (!has(draft.sizes, token)) append(parts.limits, draft.limit_of(token, Draft::Limit::widest));
    if (parts.limits.size() == known) add_parts(draft, definition(draft.locals, token), parts);
    if (parts.limits.size() > known && draft.depends({token}, "threadIdx.x"))
      for (const std::string& factor : draft.multipliers(index, i))
        if (integer_literal(factor) > 1) parts.scale = factor;
  }
}

/// The factors of how far one `index` reaches, or no value if it uses a size in a way that is not known.
std::optional<Strings> reach_of(const Draft& draft, const Tokens& index) {
  IndexParts parts;
  add_parts(draft, index, parts);
  Strings factors = parts.limits;
  // Beside a size, a fixed limit is that of a tile or a filter.
  const auto is_fixed = [&](const std::string& factor) { return draft.sizes_in(factor).empty(); };
  if (!std::ranges::all_of(factors, is_fixed) ||
      (draft.depends(index, "blockIdx.x") && index.size() > 1 && !draft.sizes.empty()))
    std::erase_if(factors, is_fixed);
  // A stride that limits nothing is a dimension too. With no other size, the matrix is square.
  for (const std::string& size : draft.sizes) {
    if (!parts.names.contains(size) || (has(factors, size) && factors.size() > 1)) continue;
    const bool stride = is_stride(draft, index, size);
    if (stride && (factors.empty() || factors == Strings{size})) {
      factors = whole_problem(draft);
      if (factors.empty()) return std::nullopt;
      factors.resize(2, size);
    } else if (!has(factors, size)) {
      if (factors.size() > (stride ? 1 : 0) && !sounds_like(size, "channels batch")) return std::nullopt;
      factors.push_back(size);
    }
  }
  if (!parts.scale.empty() && !std::ranges::all_of(factors, is_fixed)) factors.push_back(parts.scale);
  return factors;
}

/// Whether the kernel has `name` for something else than the grid's extent along `axis`.
bool has_other_use(const Draft& draft, std::string_view name, std::size_t axis) {
  return has(draft.kernel.tokens, name) && definition(draft.locals, name) != Tokens{along("gridDim", axis)};
}

/// A variable of unknown value in the grid, such as the number of rows, is a problem size too.
void add_size_of_grid(Draft& draft, std::size_t axis, const Tokens& extent, int depth) {
  constexpr int kDeepestFormula = 4;
  if (!draft.expression(extent, Side::host).empty()) return;
  for (const Tokens& copy : draft.host.copies(extent)) {
    const std::string name(at(copy, 0));
    if (copy.size() != 1 || !is_identifier(name) ||
        !sounds_like(name,
                     "n m num rows nrows tokens batch count size channels nchannels samples nsamples") ||
        sounds_like(name, "grid block blocks") || has(draft.sizes, name) || has_other_use(draft, name, axis))
      continue;
    draft.sizes.push_back(name);
    draft.problem.push_back({name});
    draft.host.bind(extent, name);
    return;
  }
  const Tokens formula = draft.host.copies(extent).back();
  for (std::size_t i = 0; i < formula.size() && formula.size() > 1 && depth < kDeepestFormula; ++i)
    if (sounds_like(formula[i], "rows nrows tokens batch") && at(formula, i + 1) != "(")
      add_size_of_grid(draft, axis, {formula[i]}, depth + 1);
}

/// In dense data, the stride of a block's index spans a row for each block along the axes before it. The
/// result is empty if `stride` multiplies no such index, or if those axes are not known.
std::string dense_stride(const Draft& draft, std::string_view stride, Strings row) {
  for (std::size_t axis = 0; axis < draft.host.grid.size(); ++axis) {
    const std::string index = along("blockIdx", axis);
    if (jit::has_sequence(draft.body, {index, "*", stride}) ||
        jit::has_sequence(draft.body, {stride, "*", index}))
      return has(row, "") ? "" : joined(row, " * ");
    row.push_back(draft.expression(draft.host.grid.at(axis), Side::host));
  }
  return {};
}

/// Guesses the usual value of an integer from its name, where the host does not tell it.
void guess_integers(Draft& draft) {
  Strings inner;  // The sizes that the kernel is told make up one row, whose length a stride is at least.
  for (const Variable& parameter : draft.parameters)
    if (has(draft.sizes, parameter.name) &&
        !has(draft.sizes_in(draft.expression(draft.host.grid[0], Side::host)), parameter.name))
      inner.emplace_back(parameter.name);
  const bool slides = std::ranges::any_of(
      draft.parameters, [](const Variable& one) { return sounds_like(one.name, "pad padding ksize"); });
  for (const Variable& parameter : draft.parameters) {
    const std::string_view name = parameter.name;
    if (parameter.pointers > 0 || !draft.is_index(parameter.type) || has(draft.sizes, name) ||
        draft.host.block[0].empty() ||
        !draft.expression(definition(draft.host.arguments, name), Side::host).empty())
      continue;
    if (sounds_like(name, "offset start") || among(name, "pad padding"))
      draft.guessed[name] = "0";
    else if (sounds_like(name, "dilation iteration iterations") || (slides && sounds_like(name, "stride")))
      draft.guessed[name] = "1";
    else if (sounds_like(name, "ksize"))
      draft.guessed[name] = "3";
    else if (!sounds_like(name, "stride") || inner.empty() || inner.size() > 2)
      continue;
    else if (const std::string dense = dense_stride(draft, name, inner); !dense.empty())
      draft.guessed[name] = dense;
    else if (!sounds_like(name, "channel sample batch block page"))
      draft.guessed[name] = joined(inner, " * ");
  }
}

}  // namespace

std::vector<Tokens> subscripts(const Draft& draft, std::string_view buffer, int level) {
  std::vector<Tokens> indices;
  for (const std::size_t i : positions(draft.body, buffer))
    if (const std::size_t open = level == 0 ? i + 1 : past(draft.body, i + 1); at(draft.body, open) == "[")
      indices.push_back(inside(draft.body, open));
  if (std::ssize(indices) > 2 * kSubscriptsAtEachEnd)
    indices.erase(indices.begin() + kSubscriptsAtEachEnd, indices.end() - kSubscriptsAtEachEnd);
  return indices;
}

Strings extent_of(const Draft& draft, std::string_view buffer, int level) {
  Strings widest;
  for (const Tokens& index : subscripts(draft, buffer, level)) {
    const auto factors = reach_of(draft, index);
    if (!factors) return {};
    if (factors->size() > widest.size()) widest = *factors;
  }
  return widest;
}

bool bounded_by_argument(const Draft& draft, std::string_view array) {
  for (const Tokens& index : subscripts(draft, array))
    for (const Variable& parameter : draft.parameters)
      if (jit::has_sequence(draft.body, {at(index, 0), "<", parameter.name})) return true;
  return false;
}

Strings whole_problem(const Draft& draft) {
  return draft.sizes.size() <= 2 && !has(draft.grid, "") ? draft.sizes : Strings();
}

void draft_sizes(Draft& draft) {
  std::map<std::string_view, std::int64_t>
      values;  // They are read first, since a bound variable has no number.
  for (const auto& [name, passed] : draft.host.arguments)
    values[name] = draft.number(passed, Side::host).value_or(0);
  // What the host works out comes last, so that `n` can follow from `w * h`.
  for (const bool worked_out : {false, true})
    for (const Variable& parameter : draft.parameters) {
      const std::string name(parameter.name);
      const Tokens passed = definition(draft.host.arguments, name);
      if (parameter.pointers > 0 || !draft.is_index(parameter.type) || !is_size(draft, name) ||
          worked_out != (draft.host.copies(passed).back().size() > 1))
        continue;
      if ((worked_out || sounds_like(name, "pitch ld lda ldb ldc")) &&
          !draft.sizes_in(draft.expression(passed, Side::host)).empty())
        continue;
      draft.sizes.push_back(name);
      draft.problem.push_back(
          values[parameter.name] > 0
              ? SpecLine{name, std::to_string(values[parameter.name]), "the size that the host passes"}
              : SpecLine{name});
      draft.host.bind(passed, name);
    }
  for (std::size_t axis = 0; axis < draft.host.grid.size(); ++axis)
    add_size_of_grid(draft, axis, draft.host.grid.at(axis), 0);
  guess_integers(draft);
}

void draft_problem(Draft& draft) {
  const auto is_open = [](const SpecLine& entry) {
    return entry.value.find("size = " + kTodo) != std::string::npos;
  };
  if (draft.problem.empty() && (has(draft.grid, "") || std::ranges::any_of(draft.args, is_open)))
    draft.problem.push_back({draft.fresh_name("n", draft.reached), "",
                             "a size for the TODOs to use; rename it, add others or remove it"});
  // If each thread loops over the whole of a size, as in an n-body kernel, that size must stay small.
  bool quadratic = false;
  const Tokens& body = draft.body;
  for (const std::size_t i : positions(body, "<"))
    quadratic |= has(draft.sizes, at(body, i + 1)) && at(body, i - 2) == ";" &&
                 definition(draft.locals, at(body, i - 1)) == Tokens{"0"} && has(draft.reached, "blockIdx.x");
  constexpr std::array kDefaults{"1_048_576", "1024", "256", "64"};
  for (SpecLine& size : draft.problem) {
    if (size.note.empty()) size.note = "a size that your application uses";
    if (!size.value.empty()) continue;
    size.value = kDefaults.at(std::min(draft.rank, kDefaults.size()) - 1);
    if (quadratic && draft.rank == 1) size.value = "16_384";
    if (sounds_like(size.key, "channels batch") && draft.rank > 2) size.value = "4";
  }
}

}  // namespace autotune::init
