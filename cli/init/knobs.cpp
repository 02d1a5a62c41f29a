// Chooses the macros and template parameters that the spec sets, and the values to try.
#include "cli/init/draft.hpp"
#include "jit/source/host_macros.hpp"
#include "tuner/expr/types.hpp"

namespace autotune::init {
namespace {

bool is_switch(std::string_view name) { return sounds_like(name, "use enable prefetch"); }

/// Whether the host launches blocks of `name` threads along some axis, and divides the work by it there. The
/// division must round up, since one that is exact may well be by a dimension of the data.
bool tiles_the_launch(const Draft& draft, std::string_view name) {
  const HostLaunch& host = draft.host;
  for (const auto& allocation : host.allocations)
    if (has(closure(allocation.second, host.values), name)) return false;
  for (std::size_t axis = 0; axis < host.block.size(); ++axis) {
    if (!contains(host.copies(host.block[axis]), Tokens{name})) continue;
    const Tokens grid = host.copies(host.grid[axis]).back();
    for (const std::size_t i : positions(grid, name))
      if (at(grid, i - 1) == "," || (at(grid, i + 1) == "-" && at(grid, i + 2) == "1") ||
          (at(grid, i - 1) == "/" && has_any(grid, "ceil ceilf")))
        return true;
  }
  return false;
}

bool is_block_extent(const Draft& draft, std::string_view name) {
  return names_threads(name) || tiles_the_launch(draft, name);
}

/// Whether `name` sounds like a matter of speed alone. To change any other name may change the result.
bool is_tunable(const Draft& draft, std::string_view name) {
  if (sounds_like(name, "pad padding")) return shapes_shared_memory(draft, name);
  if (sounds_like(name, "radius bins filter mask stencil halo order seed max") ||
      among(lower_case(name), "warp_size warpsize threads_per_warp"))
    return false;
  return is_switch(name) || is_block_extent(draft, name) ||
         among(lower_case(name), "bm bn bk tm tn bx by ts") ||
         sounds_like(
             name,
             "block blocks thread tile tilesize unroll items vec vector warps chunk coarsen coarsening "
             "stages ilp wpt ept");
}

std::vector<std::int64_t> values_for(const Draft& draft, std::string_view name,
                                     std::optional<std::int64_t> own) {
  if (is_switch(name) || sounds_like(name, "pad padding")) return {0, 1};
  const bool flat = !has(draft.reached, "threadIdx.y");
  if (is_block_extent(draft, name) && own.value_or(32) >= (flat ? 32 : 4))
    return flat ? kBlockSizes : std::vector<std::int64_t>{16, 8, 32};
  if (!own && name.starts_with("TILE") && shapes_shared_memory(draft, name)) return {16, 8, 32};
  // In a matrix product, BM by BN is usually a block's tile, BK its depth, and TM by TN a thread's tile.
  if (!own && among(lower_case(name), "bm bn")) return {64, 32, 128};
  if (!own && lower_case(name) == "bk") return {8, 16};
  if (!own && among(lower_case(name), "tm tn")) return {8, 4};
  if (own.value_or(1) <= 8) return {1, 2, 4, 8};
  if (*own % 4 != 0 || *own > 1 << 20) return {};
  return {*own / 4, *own / 2, *own * 2};
}

/// Adds the knob that the source calls `written` and the spec `name`. `own` is the source's value for it.
void add_number(Draft& draft, const std::string& written, const std::string& name,
                std::optional<std::int64_t> own) {
  draft.knobs[written] = {name, "", own};
  if (is_tunable(draft, written))
    draft.params.push_back(
        {name, toml_list(own, values_for(draft, written, own)),
         own ? "" : "the source gives it no value; keep only values that give the same result"});
  else if (!own && sounds_like(written, "width d dim per") && written != name)
    draft.constants.push_back(
        {name, "4", "the source gives it no value; to tune it, move it to [params] with a list"});
  else
    draft.constants.push_back(
        {name, own ? std::to_string(*own) : kTodo,
         own ? "if it does not change the result, move it to [params] with a list of values"
             : "the source gives it no value; to tune it, move it to [params] with a list"});
}

void add_type(Draft& draft, const std::string& written, const std::string& name, const std::string& own) {
  draft.knobs[written] = {name, own.empty() ? "float" : own};
  draft.constants.push_back({name, toml_string(draft.knobs[written].type),
                             own.empty() ? "the type that stands for " + written : ""});
}

/// The type that the host allocates for a buffer of the template's type `parameter`, which it then deduces.
Tokens deduced_type(const Draft& draft, std::string_view parameter) {
  for (const Variable& buffer : draft.kernel.parameters) {
    const Tokens bytes = draft.host.copies(definition(draft.host.allocations, buffer.name)).back();
    if (buffer.type == Tokens{parameter} && has(bytes, "sizeof"))
      return inside(bytes, index_of(bytes, "sizeof") + 1);
  }
  return {};
}

/// The first number that the source gives as the kernel's template argument `index` anywhere.
Tokens instantiated_with(const Draft& draft, std::size_t index) {
  const Tokens& code = draft.parsed.tokens;
  for (const std::size_t i : positions(code, draft.kernel.name))
    if (const std::vector<Tokens> given = split_list(at(code, i + 1) == "<" ? inside(code, i + 1) : Tokens());
        index < given.size() && draft.number(given[index]))
      return given[index];
  return {};
}

/// The type for the template parameter `written`, from what is `given` or else its name. It may be empty.
std::string type_argument(const Draft& draft, std::string_view written, const Tokens& given) {
  const Tokens type = draft.resolved(parse_variable(given)).type;
  if (const auto knob = draft.knobs.find(at(type, 0)); knob != draft.knobs.end()) return knob->second.type;
  if (!draft.type_name(type).empty() || draft.parsed.structs.contains(at(type, 0))) return joined(type, " ");
  return sounds_like(written, "index idx offset int size") ? "int" : "";
}

/// The function that the host gives a template, such as `silu<T>`, in the spec's names; or else kTodo.
std::string function_argument(const Draft& draft, const Tokens& given) {
  const std::size_t open = index_of(given, "<");
  const auto function =
      std::ranges::find(draft.parsed.functions, at(given, open - 1), &FunctionDefinition::name);
  if (function == draft.parsed.functions.end()) return kTodo;
  Strings arguments;
  for (const Tokens& argument : split_list(inside(given, open))) {
    const auto& launched = draft.host.template_arguments;
    const auto same = static_cast<std::size_t>(std::ranges::find(launched, argument) - launched.begin());
    const auto& parameters = draft.kernel.template_parameters;
    if (same < std::min(launched.size(), parameters.size()) && draft.knobs.contains(parameters[same].name))
      arguments.push_back(draft.knobs.find(parameters[same].name)->second.name);
    else
      arguments.push_back(draft.type_name(argument).empty() ? draft.expression(argument, Side::host)
                                                            : joined(argument, " "));
  }
  if (has(arguments, "")) return kTodo;
  return toml_string(function->qualified_name() +
                     (arguments.empty() ? "" : "<" + joined(arguments, ", ") + ">"));
}

/// The argument for a template parameter that takes an enumerator or a function, or kTodo if it is not known.
/// It is empty for a number.
std::string named_argument(const Draft& draft, const Variable& parameter, const Tokens& given) {
  if (parameter.type == Tokens{"(function)"}) return function_argument(draft, given);
  const auto found = draft.parsed.enumerations.find(at(parameter.type, 0));
  if (found == draft.parsed.enumerations.end()) return {};
  const auto& [namespaces, first] = found->second;
  Tokens path = namespaces;
  const bool is_given = !given.empty() && draft.parsed.variables.contains(given.back()) && given.size() != 2;
  append(path, Tokens{found->first, is_given ? given.back() : first});
  return toml_string(joined(path, "::"));
}

void add_word(Draft& draft, const std::string& written, const std::string& name, const std::string& value) {
  draft.knobs[written] = {name, "(no type)"};
  draft.constants.push_back({name, value, "what stands for " + written + ", as C++ text"});
}

/// Adds a knob for each template parameter, under a new name: as a macro, its own might clash in the source.
void add_template_parameters(Draft& draft) {
  const std::vector<Tokens>& launched = draft.host.template_arguments;
  Strings arguments;
  for (const Variable& parameter : draft.kernel.template_parameters) {
    if (parameter.name.empty() && !parameter.value.empty()) break;  // This is an enable_if or the like.
    const std::size_t index = arguments.size();
    Tokens given = index < launched.size() ? launched[index] : parameter.value;
    if (given.empty() && !among(at(parameter.type, 0), "typename class"))
      given = instantiated_with(draft, index);
    if (given.empty()) given = deduced_type(draft, parameter.name);
    const std::string written =
        parameter.name.empty() ? fmt::format("ARG{}", index + 1) : std::string(parameter.name);
    const bool is_type = among(at(parameter.type, 0), "typename class");
    const std::string& name = arguments.emplace_back(
        draft.fresh_name(written + (is_type ? "_TYPE" : "_VALUE"), draft.parsed.tokens));
    if (is_type)
      add_type(draft, written, name, type_argument(draft, written, given));
    else if (const std::string word = named_argument(draft, parameter, given); !word.empty())
      add_word(draft, written, name, word);
    else if (parameter.type == Tokens{"bool"} && !among(at(given, 0), "true false") &&
             !draft.number(given, Side::host))
      add_number(draft, written, name, 0);
    else if (among(at(given, 0), "true false"))
      add_number(draft, written, name, given[0] == "true" ? 1 : 0);
    else
      add_number(draft, written, name,
                 draft.number(given, index < launched.size() ? Side::host : Side::kernel));
  }
  // Binding comes last, since a bound variable has no number, and one variable may serve several parameters.
  for (std::size_t i = 0; i < std::min(arguments.size(), launched.size()); ++i)
    draft.host.bind(launched[i], arguments[i]);
  draft.instance = draft.kernel.qualified_name();
  if (!arguments.empty()) draft.instance += "<" + joined(arguments, ", ") + ">";
}

/// Whether `name` is spelt like a constant of the standard library or of the toolkit.
bool is_library_constant(std::string_view name) {
  return jit::find_host_macro(name).group != nullptr ||
         matches(
             name,
             "_* NULL true false BLOCK_LOAD* BLOCK_STORE* BLOCK_REDUCE* BLOCK_SCAN* CUDA_* CUDART_* CUB_*");
}

/// Whether `name` looks like a macro that a compiler's command line is meant to define.
bool is_undefined(const Draft& draft, std::string_view name) {
  const ParsedSource& parsed = draft.parsed;
  if (!is_identifier(name) || is_library_constant(name) || parsed.macros.contains(name) ||
      parsed.variables.contains(name) || parsed.aliases.contains(name) || parsed.structs.contains(name))
    return false;
  const bool upper = std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
  const bool kernel_tuner = matches(name, "block_size_* tile_* unroll_* *_per_thread");
  if (!upper && !kernel_tuner && !has(draft.tested, name)) return false;
  for (const std::size_t i : positions(draft.reached, name)) {
    const std::string_view before = at(draft.reached, i - 1), after = at(draft.reached, i + 1);
    const bool declared = is_identifier(before) && !among(before, "return else case const __shared__ extern");
    const bool pointer =
        among(before, "* &") && tuner::find_type(at(draft.reached, i - 2)) && among(after, ", ; )");
    if (declared || pointer || (!upper && is_identifier(after)) || among(before, ". -> ::") ||
        among(after, "= ( :: ["))
      return false;
  }
  for (const std::size_t i : positions(parsed.tokens, name))  // It may be a class's template parameter.
    if (among(at(parsed.tokens, i - 1), "class typename struct") ||
        (among(at(parsed.tokens, i - 1), "int bool size_t") && at(parsed.tokens, i + 1) == ">"))
      return false;
  return std::ranges::count(draft.kernel.parameters, name, &Variable::name) == 0;
}

/// The value of a macro, or of a constant in the kernel's body, if it is made of literals. Any other value
/// follows the names that it is made of.
Tokens literal_value(const Draft& draft, std::string_view name) {
  Tokens value = definition(draft.parsed.macros, name);
  if (draft.locals.contains(name) && is_tunable(draft, name)) {
    const std::size_t first = index_of(draft.body, name);
    if (has_any({at(draft.body, first - 2), at(draft.body, first - 3)}, "const constexpr"))
      value = draft.locals.at(name);
  }
  return std::ranges::any_of(value, is_identifier) ? Tokens() : value;
}

}  // namespace

bool names_threads(std::string_view name) {
  return sounds_like(name, "threads") ||
         (!sounds_like(name, "per") &&
          sounds_like(name, "block blocksize blockdim blk threadblock nthreads tpb bs"));
}

bool shapes_shared_memory(const Draft& draft, std::string_view name) {
  return std::ranges::any_of(positions(draft.reached, "__shared__"), [&](std::size_t i) {
    return has(slice(draft.reached, i, find_outside(draft.reached, i, ";")), name);
  });
}

void draft_knobs(Draft& draft) {
  add_template_parameters(draft);
  Words seen;
  for (const std::string_view token : draft.reached) {
    if (!seen.insert(token).second || draft.knobs.contains(token)) continue;
    const std::string name(token);
    const auto has_as_type = [&](const Variable& parameter) {
      return has(draft.resolved(parameter).type, name);
    };
    if (const Tokens value = literal_value(draft, name); !value.empty()) {
      if (const auto own = draft.number(value); own && is_tunable(draft, name))
        add_number(draft, name, name, own);
      else
        draft.fixed.push_back(token);
    } else if (is_undefined(draft, name)) {
      if (std::ranges::any_of(draft.kernel.parameters, has_as_type))
        add_type(draft, name, name, "");
      else
        add_number(draft, name, name, std::nullopt);
    }
  }
}

}  // namespace autotune::init
