// Which macros and template parameters the spec sets, and the values to try.
#include <fmt/format.h>

#include <set>

#include "cli/init/plan.hpp"
#include "tuner/expr/types.hpp"

namespace autotune::tuner::draft {
namespace {

bool is_switch(std::string_view name) { return sounds_like(name, "use enable prefetch"); }

/// Only a name that says so is tuned: to change any other may change the result.
bool is_tunable(const Plan& plan, std::string_view name) {
  if (sounds_like(name, "pad padding")) return shapes_shared_memory(plan, name);
  if (sounds_like(name, "radius bins filter mask stencil halo order seed max") ||
      among(lower_case(name), "warp_size warpsize threads_per_warp"))
    return false;
  return is_switch(name) || names_threads(name) || among(lower_case(name), "bm bn bk tm tn bx by ts") ||
         sounds_like(
             name,
             "block blocks thread tile tilesize unroll items vec vector warps chunk coarsen coarsening "
             "stages ilp wpt ept");
}

std::vector<std::int64_t> values_for(const Plan& plan, std::string_view name,
                                     std::optional<std::int64_t> own) {
  if (is_switch(name) || sounds_like(name, "pad padding")) return {0, 1};
  const bool flat = !has(plan.reached, "threadIdx.y");
  if (names_threads(name) && own.value_or(32) >= (flat ? 32 : 4))
    return flat ? std::vector<std::int64_t>{256, 64, 128, 512, 1024} : std::vector<std::int64_t>{16, 8, 32};
  if (!own && name.starts_with("TILE") && shapes_shared_memory(plan, name)) return {16, 8, 32};
  // The usual names of a matrix product's tiles: a block's, its depth, and a thread's.
  if (!own && among(lower_case(name), "bm bn")) return {64, 32, 128};
  if (!own && lower_case(name) == "bk") return {8, 16};
  if (!own && among(lower_case(name), "tm tn")) return {8, 4};
  if (own.value_or(1) <= 8) return {1, 2, 4, 8};
  if (*own % 4 != 0 || *own > 1 << 20) return {};
  return {*own / 4, *own / 2, *own * 2};
}

void add_number(Plan& plan, const std::string& written, const std::string& name,
                std::optional<std::int64_t> own) {
  plan.knobs[written] = {name, "", own};
  if (is_tunable(plan, written))
    plan.params.push_back(
        {name, value_list(own, values_for(plan, written, own)),
         own ? "" : "the source gives it no value; keep only values that give the same result"});
  else
    plan.constants.push_back(
        {name, own ? std::to_string(*own) : kTodo,
         own ? "if it does not change the result, move it to [params] with a list of values"
             : "the source gives it no value; to tune it, move it to [params] with a list"});
}

void add_type(Plan& plan, const std::string& written, const std::string& name, const std::string& own) {
  plan.knobs[written] = {name, own.empty() ? "float" : own};
  plan.constants.push_back({name, toml_string(plan.knobs[written].type),
                            own.empty() ? "the type that stands for " + written : ""});
}

/// The spec's names reach the source as macros, and a template parameter's own may be in use outside it.
void add_template_parameters(Plan& plan) {
  const std::vector<Tokens>& launched = plan.host.template_arguments;
  Tokens arguments;
  for (const Declaration& parameter : plan.kernel.template_parameters) {
    const std::size_t index = arguments.size();
    Tokens given = index < launched.size() ? launched[index] : parameter.value;
    for (const Declaration& buffer : plan.kernel.parameters) {  // A deduced type shows in an allocation.
      const Tokens bytes = plan.host.copies(definition(plan.host.allocations, buffer.name)).back();
      for (std::size_t i = 0; i < bytes.size() && given.empty() && buffer.type == Tokens{parameter.name}; ++i)
        if (bytes[i] == "sizeof") given = inside(bytes, i + 1);
    }
    const std::string written = parameter.name.empty() ? fmt::format("ARG{}", index + 1) : parameter.name;
    const bool is_type = among(at(parameter.type, 0), "typename class");
    if (parameter.name.empty() && !parameter.value.empty()) break;  // As for enable_if.
    const std::string& name = arguments.emplace_back(
        plan.fresh_name(written + (is_type ? "_TYPE" : "_VALUE"), plan.outline.tokens));
    if (is_type) {
      const Tokens type = plan.resolved(parse_declaration(given)).type;
      const bool known = !plan.type_name(type).empty() || plan.outline.structs.contains(at(type, 0));
      add_type(plan, written, name,
               known ? plan.knobs.contains(type[0]) ? plan.knobs[type[0]].type : joined(type, " ")
               : sounds_like(written, "index idx offset int size") ? "int"
                                                                   : "");
    } else {
      add_number(plan, written, name,
                 among(at(given, 0), "true false")
                     ? std::optional<std::int64_t>(given[0] == "true" ? 1 : 0)
                     : plan.number(given, index < launched.size() ? Side::host : Side::kernel));
    }
  }
  // Only now, since a variable that is bound has no number, and one may serve several parameters.
  for (std::size_t i = 0; i < std::min(arguments.size(), launched.size()); ++i)
    plan.host.bind(launched[i], arguments[i]);
  plan.instance = plan.kernel.scope + plan.kernel.name;
  if (!arguments.empty()) plan.instance += "<" + joined(arguments, ", ") + ">";
}

/// Whether `name` looks like a macro that a compiler's command line is meant to define.
bool is_undefined(const Plan& plan, const std::string& name) {
  const Outline& outline = plan.outline;
  if (!is_identifier(name) || name[0] == '_' || outline.macros.contains(name) ||
      outline.variables.contains(name) || outline.aliases.contains(name) || outline.structs.contains(name))
    return false;
  const bool upper = std::none_of(name.begin(), name.end(), [](char c) { return c >= 'a' && c <= 'z'; });
  const bool kernel_tuner = name.starts_with("block_size_") || name.starts_with("tile_") ||
                            name.starts_with("unroll_") || name.ends_with("_per_thread");
  if (!(upper || kernel_tuner || has(plan.tested, name)) || among(name, "NULL NAN INFINITY true false") ||
      among(name.substr(0, name.find('_')),
            "FLT DBL INT UINT LONG ULONG LLONG ULLONG SHRT USHRT CHAR UCHAR SIZE INT32 UINT32 INT64 UINT64 "
            "HUGE CUDA CUDART CUB") ||
      (name.starts_with("BLOCK_") &&
       among(name.substr(6, name.find('_', 6) - 6), "LOAD STORE REDUCE SCAN")) ||
      (name.starts_with("M_") && sounds_like(name.substr(2), "pi e ln log sqrt sqrtpi")))
    return false;
  const Tokens& code = plan.reached;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i] != name) continue;
    const std::string_view before = at(code, i - 1), after = at(code, i + 1);
    const bool named = is_identifier(before) && !among(before, "return else case const __shared__ extern");
    const bool pointer = among(before, "* &") && find_type(at(code, i - 2)) && among(after, ", ; )");
    if (named || pointer || (!upper && is_identifier(after)) || among(before, ". -> ::") ||
        among(after, "= ( :: ["))
      return false;
  }
  return std::none_of(plan.kernel.parameters.begin(), plan.kernel.parameters.end(),
                      [&](const Declaration& parameter) { return parameter.name == name; });
}

/// The literal value of a macro, or of a constant in the kernel's body; else empty.
Tokens setting(const Plan& plan, const std::string& name) {
  Tokens value = definition(plan.outline.macros, name);
  if (plan.locals.contains(name) && is_tunable(plan, name)) {
    const auto first =
        static_cast<std::size_t>(std::find(plan.body.begin(), plan.body.end(), name) - plan.body.begin());
    if (among(at(plan.body, first - 2), "const constexpr") ||
        among(at(plan.body, first - 3), "const constexpr"))
      value = plan.locals.at(name);
  }
  // One that is made of others follows them.
  return std::any_of(value.begin(), value.end(), is_identifier) ? Tokens() : value;
}

}  // namespace

bool names_threads(std::string_view name) {
  return sounds_like(name, "threads") ||
         (!sounds_like(name, "per") &&
          sounds_like(name, "block blocksize blockdim blk threadblock nthreads tpb bs"));
}

bool shapes_shared_memory(const Plan& plan, std::string_view name) {
  const Tokens& code = plan.reached;
  for (std::size_t i = 0; i < code.size(); ++i)
    if (code[i] == "__shared__" && has(slice(code, i, find_outside(code, i, ";")), name)) return true;
  return false;
}

std::string value_list(std::optional<std::int64_t> first, const std::vector<std::int64_t>& values) {
  Tokens list;
  if (first) list.push_back(std::to_string(*first));
  for (const std::int64_t value : values)
    if (value != first) list.push_back(std::to_string(value));
  return "[" + joined(list, ", ") + "]";
}

void plan_knobs(Plan& plan) {
  add_template_parameters(plan);
  std::set<std::string> seen;
  for (const std::string& name : plan.reached) {
    if (!seen.insert(name).second || plan.knobs.contains(name)) continue;
    if (const Tokens value = setting(plan, name); !value.empty()) {
      if (const auto own = plan.number(value); own && is_tunable(plan, name))
        add_number(plan, name, name, own);
      else
        plan.fixed.push_back(name);
    } else if (is_undefined(plan, name)) {
      const auto has_it = [&](const Declaration& parameter) {
        return has(plan.resolved(parameter).type, name);
      };
      if (std::any_of(plan.kernel.parameters.begin(), plan.kernel.parameters.end(), has_it))
        add_type(plan, name, name, "");
      else
        add_number(plan, name, name, std::nullopt);
    }
  }
}

}  // namespace autotune::tuner::draft
