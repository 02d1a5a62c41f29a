// Lets the other guesses treat the fields of a struct parameter as parameters, and nests their entries again.
#include <span>

#include "cli/init/draft.hpp"
#include "jit/source/outline.hpp"
#include "tuner/problem/struct_layout.hpp"

namespace autotune::init {
namespace {

// Structs may name each other in a circle, and each may hold another several times.
constexpr std::size_t kDeepestStruct = 6, kMaxParameters = 512;

/// The data members among the tokens of a struct.
std::vector<Variable> fields_of(const Tokens& members) {
  std::vector<Variable> fields;
  for (const jit::Declaration& member : jit::outline_of_code(members).declarations) {
    const Tokens& tokens = member.tokens;
    if (index_of(tokens, "(") < find_outside(tokens, 0, "= {") || among(tokens[0], "static using typedef"))
      continue;
    const std::vector<Tokens> items = split_list(tokens);
    const Variable first = parse_variable(items[0]);
    fields.push_back(first);
    for (const Tokens& item : std::span(items).subspan(1)) {  // In `float *x, y;`, only `float` is shared.
      Tokens whole = first.type;
      append(whole, item);
      fields.emplace_back(parse_variable(whole)).is_const = first.is_const;
    }
    if (find_outside(tokens, 0, ":") < find_outside(tokens, 0, "= {"))
      for (Variable& field : std::span(fields).last(items.size())) field.type = {"(bit-field)"};
  }
  return fields;
}

const Tokens* members_of(const Draft& draft, const Variable& variable) {
  std::string_view type = at(variable.type, 0);
  if (const auto knob = draft.knobs.find(type); knob != draft.knobs.end()) type = knob->second.type;
  const auto found = draft.parsed.structs.find(type);
  return found == draft.parsed.structs.end() || variable.pointers > 0 || is_tensor_map(variable)
             ? nullptr
             : &found->second;
}

/// `body` with `name` for each use of `path`, such as `p.x`, and without any `name = p.x`.
Tokens with_name_for(const Tokens& body, const Tokens& path, std::string_view name) {
  Tokens result;
  for (std::size_t i = 0; i < body.size(); ++i) {
    if (body[i] != path[0] || among(at(body, i - 1), ". ->") || slice(body, i, i + path.size()) != path) {
      result.push_back(body[i]);
      continue;
    }
    const bool copies =
        at(body, i - 1) == "=" && at(body, i - 2) == name && among(at(body, i + path.size()), "; ,");
    copies ? result.resize(result.size() - 2) : result.push_back(name);
    i += path.size() - 1;
  }
  return result;
}

/// The field's own name, unless something else has that.
std::string_view name_of_field(Draft& draft, const Tokens& path) {
  const std::string_view own = path.back();
  const auto is_taken = [&](const auto& variables) {
    return std::ranges::count(variables, own, &Variable::name) > 0;
  };
  const auto local = draft.locals.find(own);
  if (!is_taken(draft.parameters) && !is_taken(draft.kernel.parameters) &&
      (local == draft.locals.end() || local->second == path))
    return own;
  std::string name = joined(path, "");
  std::ranges::replace(name, '.', '_');
  return draft.reached.emplace_back(*draft.made_names.insert(draft.fresh_name(name, draft.reached)).first);
}

Operand flatten(Draft& draft, Variable variable, const Tokens& path);

/// An array inside a struct is laid out as a struct of its elements would be.
Operand flatten_array(Draft& draft, Variable array, const Tokens& path) {
  constexpr std::int64_t kMostElements = 64;
  const std::int64_t count = draft.number(array.extents[0]).value_or(0);
  if (count < 1 || count > kMostElements) return flatten(draft, {array.name}, path);
  Operand whole{{array.name}, true};
  array.extents.erase(array.extents.begin());
  if (array.extents.empty()) --array.pointers;
  for (std::int64_t i = 0; i < count; ++i) {
    Tokens longer = path;
    array.name = *draft.made_names.insert(fmt::format("{}_{}", whole.variable.name, i)).first;
    append(longer, Tokens{".", draft.reached.emplace_back(array.name)});
    whole.fields.push_back(flatten(draft, array, longer));
  }
  return whole;
}

Operand flatten(Draft& draft, Variable variable, const Tokens& path) {
  const bool has_room = path.size() <= 2 * kDeepestStruct && draft.parameters.size() <= kMaxParameters;
  if (path.size() > 1 && !variable.extents.empty())
    return has_room ? flatten_array(draft, variable, path) : flatten(draft, {variable.name}, path);
  const Tokens* members = members_of(draft, variable);
  if (members == nullptr || !has_room) {
    if (path.size() > 1) {
      variable.name = name_of_field(draft, path);
      draft.body = with_name_for(draft.body, path, variable.name);
    }
    draft.parameters.push_back(variable);
    return {variable};
  }
  Operand whole{variable, true};
  for (const Variable& field : fields_of(*members)) {
    Tokens longer = path;
    append(longer, Tokens{".", field.name});
    whole.fields.push_back(flatten(draft, draft.resolved(field), longer));
  }
  return whole;
}

/// Empty if a field's type is unknown.
std::optional<tuner::Bulk> bulk_of(const Draft& draft, const Operand& operand) {
  if (operand.variable.pointers > 0) return tuner::kPointerBulk;
  if (!operand.is_struct) {
    const auto knob = draft.knobs.find(at(operand.variable.type, 0));
    const auto type = tuner::find_type(knob != draft.knobs.end() ? knob->second.type
                                                                 : draft.type_name(operand.variable.type));
    return type ? std::optional(tuner::Bulk::of(*type)) : std::nullopt;
  }
  tuner::Bulk whole;
  for (const Operand& field : operand.fields) {
    const auto own = bulk_of(draft, field);
    if (!own) return std::nullopt;
    whole.add(*own);
  }
  return whole.padded();
}

void add_entries(Draft& draft, const Operand& operand, const std::string& indent, const EntryOf& entry_of) {
  const std::string name(operand.variable.name);
  if (!operand.is_struct) {
    draft.args.emplace_back(entry_of(operand.variable)).value.insert(0, indent);
    return;
  }
  draft.args.push_back({name, fmt::format("{}{{ name = {}, fields = [", indent, toml_string(name))});
  for (const Operand& field : operand.fields) add_entries(draft, field, indent + "  ", entry_of);
  const jit::KernelParameter* compiled = draft.as_compiled(operand.variable);
  if (const auto bulk = bulk_of(draft, operand);
      compiled != nullptr && bulk && bulk->bytes != compiled->bytes)
    draft.args.push_back({name, indent + "  " + kTodo,
                          fmt::format("the fields, which must come to {} bytes", compiled->bytes)});
  draft.args.push_back({name, indent + "] }"});
}

/// A tensor map is a local of the spec, made from a buffer that the launch passes in its place.
void add_tensor_map(Draft& draft, const std::string& name) {
  const std::string buffer = toml_string(draft.fresh_name(name + "_data", draft.reached));
  draft.args.push_back({name, fmt::format("{{ name = {0}, type = {1}, shape = [{1}, {1}] }}", buffer, kTodo),
                        "the type and the extents of the array behind " + name +
                            "; if the kernel stores to it, add access = \"out\""});
  draft.spec_locals.push_back(
      {name,
       fmt::format("{{ name = {0}, tensor_map = {{ of = {1}, box = [{2}, {2}], swizzle = 0 }} }}",
                   toml_string(name), buffer, kTodo),
       "the extents of the box that the kernel moves at once, and its swizzle in bytes"});
}

}  // namespace

bool is_tensor_map(const Variable& variable) {
  return variable.pointers == 0 &&
         among(at(variable.type, 0), "CUtensorMap CUtensorMap_st TmaDescriptor TensorMap");
}

void flatten_structs(Draft& draft) {
  for (const Variable& written : draft.kernel.parameters) {
    Variable parameter = draft.resolved(written);
    if (parameter.name.empty())
      parameter.name =
          *draft.made_names
               .insert(draft.fresh_name(fmt::format("arg{}", draft.operands.size() + 1), draft.reached))
               .first;
    draft.operands.push_back(flatten(draft, parameter, {parameter.name}));
  }
  draft.locals = first_values(draft.body);
}

void list_arguments(Draft& draft, const EntryOf& entry_of) {
  Strings names;
  for (const Operand& operand : draft.operands) {
    names.push_back(toml_string(operand.variable.name));
    if (is_tensor_map(operand.variable))
      add_tensor_map(draft, std::string(operand.variable.name));
    else
      add_entries(draft, operand, "", entry_of);
  }
  if (!draft.spec_locals.empty()) draft.launch.push_back({"args", "[" + joined(names, ", ") + "]"});
}

}  // namespace autotune::init
