#include <fmt/format.h>

#include "cli/init/plan.hpp"
#include "tuner/expr/types.hpp"

namespace autotune::tuner::draft {
namespace {

struct Use {
  bool read = false, written = false, accumulated = false;
};

/// A pointer that is passed on or copied may be put to any use.
Use use_of(const Plan& plan, const Declaration& buffer) {
  if (buffer.is_const) return {.read = true};
  Use use;
  const Tokens& body = plan.body;
  for (std::size_t i = 0; i < body.size(); ++i) {
    if (body[i] != buffer.name || among(at(body, i - 1), ". ->")) continue;
    std::size_t next = i + 1;
    while (among(at(body, next), "[ .")) next = body[next] == "[" ? partner(body, next) + 1 : next + 2;
    const bool address = at(body, i - 1) == "&" || (next == i + 1 && at(body, i - 1) != "*");
    use.accumulated |= at(body, i - (at(body, i - 1) == "&" ? 3 : 2)).starts_with("atomic");
    use.written |= address || among(at(body, next), "= += -= *= /= |= &= ^= ++ --");
    use.read |= address || at(body, next) != "=";
  }
  return use;
}

class Arguments {
 public:
  explicit Arguments(Plan& plan) : plan_(plan) {
    for (const Declaration& written : plan.kernel.parameters) {
      Declaration& parameter = parameters_.emplace_back(plan.resolved(written));
      if (parameter.name.empty())
        parameter.name = plan.fresh_name(fmt::format("arg{}", parameters_.size()), plan.reached);
      if (parameter.pointers == 1 && plan.is_index(parameter.type) && holds_offsets(parameter))
        offsets_ = parameter.name;
    }
    if (!offsets_.empty()) count_entries();
  }

  void add() {
    Tokens explained = plan_.sizes_in(joined(plan_.grid, " "));
    for (const Declaration& parameter : parameters_) {
      const Tokens sizes = plan_.sizes_in(parameter.pointers > 0 ? size_of(parameter) : "");
      plan_.rank = std::max(plan_.rank, sizes.size());
      explained.insert(explained.end(), sizes.begin(), sizes.end());
    }
    for (const std::string& size : plan_.sizes)
      if (has(plan_.body, size) && !has(explained, size)) unexplained_ = size;
    if (!unexplained_.empty()) plan_.rank = std::max(plan_.rank, plan_.sizes.size());
    for (const Declaration& parameter : parameters_)
      plan_.args.push_back(parameter.pointers > 0 ? buffer(parameter) : by_value(parameter));
    for (const Declaration& written : plan_.outline.symbols) {
      if (!has(plan_.reached, written.name)) continue;
      const std::string type = plan_.type_name(plan_.resolved(written).type);
      const std::string size = written.extents.empty() ? "1" : declared_size(written);
      plan_.symbols.push_back(entry(written.name, type, ", size = " + toml_expression(size),
                                    size.empty() ? "its number of elements" : "it is filled at random"));
    }
  }

 private:
  /// As CSR's row pointers: read at `i` and at `i + 1`, and the source of further indices.
  [[nodiscard]] bool holds_offsets(const Declaration& buffer) const {
    const std::vector<Tokens> indices = subscripts(plan_, buffer.name);
    const auto is_next = [](const Tokens& index) { return slice(index, 1, 4) == Tokens{"+", "1"}; };
    return std::any_of(indices.begin(), indices.end(), is_next) && indexed_by(buffer.name) != nullptr;
  }

  void count_entries() {
    for (const Declaration& buffer : parameters_)
      if (entries_.empty() && holds_entries(buffer)) entries_ = allocated(buffer);
    for (const std::string& size : plan_.sizes)
      if (entries_.empty() && sounds_like(size, "nnz nonzeros edges")) entries_ = size;
    if (entries_.empty()) plan_.problem.push_back({entries_ = plan_.fresh_name("nnz", plan_.reached)});
    for (Entry& size : plan_.problem)
      if (size.key == entries_ && size.value.empty())
        size = {entries_, "8_388_608", "the number of entries that " + offsets_ + " points into"};
  }

  /// Whether its indices come from a buffer other than the offsets.
  [[nodiscard]] bool is_gathered(const Declaration& buffer) const {
    return std::any_of(parameters_.begin(), parameters_.end(), [&](const Declaration& other) {
      return other.name != offsets_ && other.pointers > 0 && indexes(other.name, buffer.name);
    });
  }

  [[nodiscard]] bool holds_entries(const Declaration& buffer) const {
    return !offsets_.empty() && !is_gathered(buffer) && indexes(offsets_, buffer.name);
  }

  [[nodiscard]] bool indexes(const std::string& source, const std::string& target) const {
    const std::vector<Tokens> indices = subscripts(plan_, target);
    return source != target && std::any_of(indices.begin(), indices.end(),
                                           [&](const Tokens& index) { return plan_.depends(index, source); });
  }

  /// A buffer whose indices come from `source`.
  [[nodiscard]] const Declaration* indexed_by(const std::string& source) const {
    for (const Declaration& target : plan_.kernel.parameters)
      if (indexes(source, target.name)) return &target;
    return nullptr;
  }

  [[nodiscard]] std::string declared_size(const Declaration& array) const {
    Tokens factors;
    for (const Tokens& extent : array.extents) factors.push_back(plan_.invariant(extent));
    return has(factors, "") ? "" : joined(factors, " * ");
  }

  /// Whether the body does more with a pointer than hand it to an atomic function.
  [[nodiscard]] bool has_offset(const std::string& name) const {
    const Tokens& body = plan_.body;
    for (std::size_t i = 0; i < body.size(); ++i)
      if (body[i] == name && !(at(body, i - 2).starts_with("atomic") && at(body, i + 1) == ",")) return true;
    return false;
  }

  /// The elements that the host allocates.
  [[nodiscard]] std::string allocated(const Declaration& buffer) const {
    std::string bytes = plan_.invariant(definition(plan_.host.allocations, buffer.name), Side::host);
    const std::string element = plan_.type_size(plan_.resolved(buffer).type);
    if (bytes.empty() || element.empty()) return {};
    if (bytes == element) return "1";
    for (const std::string& factor : {" * " + element, element + " * "})
      if (const std::size_t found = bytes.find(factor);
          found != std::string::npos && bytes.find("sizeof") == bytes.rfind("sizeof"))
        return bytes.erase(found, factor.size());
    return bytes + " // " + element;
  }

  /// From the best evidence that there is; empty if there is none.
  [[nodiscard]] std::string size_of(const Declaration& buffer) const {
    std::string hosts = allocated(buffer);
    if (plan_.follows_sizes(hosts)) return hosts;
    if (std::string size = declared_size(buffer); !size.empty() || buffer.extents.size() > 1) return size;
    if (use_of(plan_, buffer).accumulated && !has_offset(buffer.name)) return "1";
    if (holds_entries(buffer)) return entries_;
    Tokens factors = extent_of(plan_, buffer.name);
    if (factors.empty() && (!hosts.empty() || bounded_by_argument(plan_, buffer.name))) return hosts;
    // Any size will do for what is gathered from, since the indices are made to fit it. One that the body has
    // no use for is the likeliest.
    if (factors.empty() && is_gathered(buffer))
      for (const std::string& size : plan_.sizes)
        if (size != entries_ && (factors.empty() || !has(plan_.body, size))) factors = {size};
    if (factors.empty()) factors = whole_problem(plan_);
    return joined(factors, " * ") + (buffer.name == offsets_ && !factors.empty() ? " + 1" : "");
  }

  /// The size, if it can be trusted, and its note.
  [[nodiscard]] std::pair<std::string, std::string> checked_size(const Declaration& buffer) const {
    const std::string size = size_of(buffer);
    const std::string hint = plan_.host.quote("allocates", definition(plan_.host.allocations, buffer.name));
    if (size.empty()) return {"", "its number of elements" + hint};
    if (size == allocated(buffer)) return {size, "the size, as the host allocates it"};
    if (!unexplained_.empty() && size != "1")
      return {"", "its number of elements, in which " + unexplained_ + " may have a part" + hint};
    const bool shows = size == "1" || size == entries_ || !extent_of(plan_, buffer.name).empty();
    return {size, (shows ? "the size, from its indices" : "the size, which the kernel does not show") + hint};
  }

  static Entry entry(const std::string& name, const std::string& type, const std::string& rest,
                     std::string note) {
    if (type.empty()) note = "a type that a spec knows, such as float4, or uint8 with the size in bytes";
    return {name,
            fmt::format("{{ name = {}, type = {}{} }}", toml_string(name),
                        type.empty() ? kTodo : toml_string(type), rest),
            std::move(note)};
  }

  [[nodiscard]] Entry buffer(const Declaration& buffer) const {
    if (buffer.pointers > 1)
      return {buffer.name, entry(buffer.name, "", ", size = " + kTodo, "").value,
              "a spec cannot pass pointers to pointers; tune a kernel that takes flat buffers"};
    const std::string type = plan_.type_name(buffer.type);
    const auto [size, basis] = checked_size(buffer);
    const Use use = use_of(plan_, buffer);
    std::string rest = ", size = " + toml_expression(size), note = basis;
    if (use.written) rest += use.read ? R"(, access = "inout")" : R"(, access = "out")";
    const Declaration* target = plan_.is_index(buffer.type) ? indexed_by(buffer.name) : nullptr;
    if (use.accumulated || (use.written && !use.read)) {
      rest += ", value = 0";
    } else if (buffer.name == offsets_ && !size.empty()) {
      rest += fmt::format(
          R"x(, generate = "i * {} // ({})")x", entries_,
          bare(size).ends_with(" + 1") ? bare(size).substr(0, bare(size).size() - 4) : size + " - 1");
      note += ", and these offsets, which make rows of one length; `file` takes real ones";
    } else if (target != nullptr && !size_of(*target).empty()) {
      rest += fmt::format(", random = [0, {}]", toml_expression(size_of(*target)));
      note += ", and that it holds indices into " + target->name;
    } else if (plan_.is_index(buffer.type)) {
      note += "; it holds random numbers below 100, so give indices or offsets a fill of their own";
    }
    const std::vector<Tokens> indices = subscripts(plan_, buffer.name);
    if (use.written && !indices.empty() && indices[0] == Tokens{"blockIdx.x"})
      note += "; if each block writes its part of a sum, write access = \"partial_sums\"";
    return entry(buffer.name, type, rest, note);
  }

  /// In TOML; empty if it is not known.
  [[nodiscard]] std::string passed_value(const Declaration& scalar, const Tokens& passed) const {
    if (plan_.is_index(scalar.type))
      if (const std::string value = plan_.translate(passed, Side::host); !value.empty())
        return integer_literal(value) ? value : toml_expression(value);
    std::string literal = joined(plan_.host.copies(passed).back(), "");
    if (literal.ends_with('f')) literal.pop_back();
    const auto number = to_number<double>(literal);
    return number ? fmt::format("{}", *number) : "";
  }

  [[nodiscard]] Entry scalar(const Declaration& scalar, const Tokens& passed) const {
    const std::string type = plan_.type_name(scalar.type);
    if (has(plan_.sizes, scalar.name)) return entry(scalar.name, type, "", "");
    if (const std::string value = passed_value(scalar, passed); !value.empty())
      return entry(scalar.name, type, ", value = " + value,
                   plan_.parameters_in(value.substr(1, value.size() - 2)).empty()
                       ? "the value, as the host passes it"
                       : "the value, which each launch works out in place of the one that you pass");
    if (!has(plan_.reached, scalar.name)) return entry(scalar.name, type, ", value = 0", "");
    // An integer may steer loops and indices, so no value is safe.
    const auto known = find_type(type);
    if ((plan_.is_index(scalar.type) || (known && !known->floating() && type != "bool")) &&
        !sounds_like(scalar.name, "seed"))
      return entry(scalar.name, type, ", value = " + kTodo,
                   "a number, or an expression of sizes and constants" + plan_.host.quote("passes", passed));
    return entry(scalar.name, type,
                 sounds_like(scalar.name, "eps epsilon") ? ", value = 1e-5" : ", value = 1", "the value");
  }

  [[nodiscard]] Entry by_value(const Declaration& parameter) const {
    const auto knob = plan_.knobs.find(at(parameter.type, 0));
    const auto found =
        plan_.outline.structs.find(knob != plan_.knobs.end() ? knob->second.type : at(parameter.type, 0));
    if (found == plan_.outline.structs.end())
      return scalar(parameter, definition(plan_.host.arguments, parameter.name));
    const Tokens& members = found->second;
    Tokens fields;
    std::string note = "the values of the fields";
    for (std::size_t begin = 0, end = 0; begin < members.size(); begin = end + 1) {
      end = find_outside(members, begin, "; {");
      Tokens member = slice(members, begin + (at(members, begin + 1) == ":" ? 2 : 0), end);
      if (at(members, end) == "{") end = partner(members, end);
      if (has(slice(member, 0, find_outside(member, 0, "=")), "(") ||
          among(at(member, 0), "static using typedef"))
        continue;
      const std::vector<Tokens> items = split_list(member);
      for (const Tokens& item : items) {
        Declaration field = plan_.resolved(parse_declaration(items[0]));
        if (&item != items.data()) field.name = at(item, 0);
        if (field.pointers > 0) {
          field.type.clear();
          note = "a field must be a scalar: write an array out, and pass a pointer as an argument of its own";
        }
        fields.push_back(scalar(field, {}).value);
      }
    }
    return {parameter.name,
            fmt::format("{{ name = {}, fields = [{}] }}", toml_string(parameter.name), joined(fields, ", ")),
            note};
  }

  Plan& plan_;
  std::vector<Declaration> parameters_;
  std::string offsets_;      ///< The buffer that `holds_offsets`.
  std::string unexplained_;  ///< A size that the body uses, though it is in no buffer's size or the grid.
  std::string entries_;      ///< The size of what it points into.
};

}  // namespace

void plan_arguments(Plan& plan) { Arguments(plan).add(); }

}  // namespace autotune::tuner::draft
