// Guesses the type, size, access and contents of each argument and __constant__ variable.
#include "cli/init/draft.hpp"
#include "tuner/expr/types.hpp"

namespace autotune::init {
namespace {

struct Use {
  bool read = false, written = false, accumulated = false;
  bool indexed = false;  ///< The body does more with the pointer than hand it to an atomic function as it is.
};

/// Whether the pointer at `body[i]` is only tested for being null.
bool is_null_test(const Tokens& body, std::size_t i) {
  const std::string_view before = at(body, i - 1), after = at(body, i + 1);
  if (among(after, "== !=")) return before != "*" && among(at(body, i + 2), "nullptr NULL 0");
  if (!among(after, "? ) && ||")) return false;
  return among(before, "! && ||") || (after != ")" && among(before, "( = += -= *= return")) ||
         (before == "(" && (at(body, i - 2) == "if" || at(body, i + 2) == "?"));
}

/// How the body uses `buffer`. A pointer that is passed on or copied counts as both read and written.
Use use_of(const Draft& draft, const Variable& buffer) {
  if (buffer.is_const) return {.read = true};
  Use use;
  const Tokens& body = draft.body;
  // A struct may be handed on with the pointer in it.
  if (!has(body, buffer.name) && !has(draft.kernel.tokens, buffer.name)) return {true, true, false, true};
  for (const std::size_t i : positions(body, buffer.name)) {
    if (is_null_test(body, i)) continue;
    use.indexed |= !at(body, i - 2).starts_with("atomic") || at(body, i + 1) != ",";
    if (among(at(body, i - 1), ". ->")) continue;
    std::size_t next = i + 1;
    while (among(at(body, next), "[ .")) next = body[next] == "[" ? past(body, next) : next + 2;
    const bool address = at(body, i - 1) == "&" || (next == i + 1 && at(body, i - 1) != "*");
    use.accumulated |= at(body, i - (at(body, i - 1) == "&" ? 3 : 2)).starts_with("atomic");
    use.written |= address || among(at(body, next), "= += -= *= /= |= &= ^= ++ --");
    use.read |= address || at(body, next) != "=";
  }
  return use;
}

/// Drafts the arguments together, since one buffer may hold indices into another.
class ArgumentDrafter {
 public:
  explicit ArgumentDrafter(Draft& draft) : draft_(draft), parameters_(draft.parameters) {
    for (const Variable& parameter : parameters_)
      if (parameter.pointers == 1 && draft.is_index(parameter.type) && holds_offsets(parameter))
        offsets_ = parameter.name;
    if (!offsets_.empty()) count_entries();
  }

  void add() {
    Strings explained = draft_.sizes_in(joined(draft_.grid, " "));
    for (const Variable& parameter : parameters_) {
      const Strings sizes = draft_.sizes_in(parameter.pointers > 0 ? size_of(parameter) : "");
      draft_.rank = std::max(draft_.rank, sizes.size());
      append(explained, sizes);
    }
    for (const std::string& size : draft_.sizes)
      if (has(draft_.body, size) && !has(explained, size)) unexplained_ = size;
    for (const Variable& parameter : parameters_)
      if (const Strings sizes = draft_.sizes_in(parameter.pointers > 0 ? checked_size(parameter).first : "");
          !sizes.empty())
        draft_.rank = std::max(draft_.rank, Words(sizes.begin(), sizes.end()).size());
    if (!unexplained_.empty()) draft_.rank = std::max(draft_.rank, draft_.sizes.size());
    list_arguments(draft_, [&](const Variable& parameter) {
      return parameter.pointers > 1 ? table_entry(parameter)
             : parameter.pointers > 0
                 ? buffer_entry(parameter)
                 : scalar_entry(parameter, definition(draft_.host.arguments, parameter.name));
    });
    for (const Variable& written : draft_.parsed.symbols) {
      if (!has(draft_.reached, written.name)) continue;
      const std::string type = draft_.type_name(draft_.resolved(written).type);
      const std::string size = written.extents.empty() ? "1" : declared_size(written);
      draft_.symbols.push_back(entry(written.name, type, ", size = " + toml_expression(size),
                                     size.empty() ? "its number of elements" : "it is filled at random"));
    }
  }

 private:
  /// Whether `buffer` is read at `i + 1` and gives indices into another, as a CSR matrix's row offsets do.
  [[nodiscard]] bool holds_offsets(const Variable& buffer) const {
    const auto is_next = [](const Tokens& index) { return slice(index, 1, 4) == Tokens{"+", "1"}; };
    return std::ranges::any_of(subscripts(draft_, buffer.name), is_next) &&
           indexed_by(buffer.name) != nullptr;
  }

  /// Finds the number of entries that the offsets point into, or adds a problem size for it.
  void count_entries() {
    for (const Variable& buffer : parameters_)
      if (entries_.empty() && holds_entries(buffer)) entries_ = allocated(buffer);
    for (const std::string& size : draft_.sizes)
      if (entries_.empty() && sounds_like(size, "nnz nonzeros edges")) entries_ = size;
    if (entries_.empty()) draft_.problem.push_back({entries_ = draft_.fresh_name("nnz", draft_.reached)});
    for (SpecLine& size : draft_.problem)
      if (size.key == entries_ && size.value.empty())
        size = {entries_, "8_388_608", "the number of entries that " + offsets_ + " points into"};
  }

  /// Whether the indices of `buffer` come from a buffer other than the offsets.
  [[nodiscard]] bool is_gathered(const Variable& buffer) const {
    return std::ranges::any_of(parameters_, [&](const Variable& other) {
      return other.name != offsets_ && other.pointers > 0 && indexes(other.name, buffer.name);
    });
  }

  [[nodiscard]] bool holds_entries(const Variable& buffer) const {
    return !offsets_.empty() && !is_gathered(buffer) && indexes(offsets_, buffer.name);
  }

  /// Whether an index of the buffer `target` depends on the buffer `source`.
  [[nodiscard]] bool indexes(std::string_view source, std::string_view target) const {
    const auto uses_source = [&](const Tokens& index) { return draft_.depends(index, source); };
    return source != target && std::ranges::any_of(subscripts(draft_, target), uses_source);
  }

  /// A buffer whose indices come from `source`.
  [[nodiscard]] const Variable* indexed_by(std::string_view source) const {
    for (const Variable& target : parameters_)
      if (indexes(source, target.name)) return &target;
    return nullptr;
  }

  [[nodiscard]] std::string declared_size(const Variable& array) const {
    Strings factors;
    for (const Tokens& extent : array.extents) factors.push_back(draft_.invariant(extent));
    return has(factors, "") ? "" : joined(factors, " * ");
  }

  /// The number of elements that the host allocates. It is empty if that is not known.
  [[nodiscard]] std::string allocated(const Variable& buffer) const {
    std::string bytes = draft_.invariant(definition(draft_.host.allocations, buffer.name), Side::host);
    const std::string element = draft_.type_size(draft_.resolved(buffer).type);
    if (bytes.empty() || element.empty()) return {};
    if (bytes == element) return "1";
    // The host may pass a product as one size, and allocate by its factors.
    for (const std::string& size : draft_.sizes)
      if (const std::string product = draft_.invariant(
              draft_.host.copies(definition(draft_.host.arguments, size)).back(), Side::host);
          product.find(" * ") != std::string::npos && bytes.starts_with(product + " * "))
        bytes.replace(0, product.size(), size);
    for (const std::string& factor : {" * " + element, element + " * "})
      if (const std::size_t found = bytes.find(factor);
          found != std::string::npos && bytes.find("sizeof") == bytes.rfind("sizeof"))
        return bytes.erase(found, factor.size());
    return bytes + " // " + element;
  }

  /// Whether `bound` is so much more than `guess` that the guess must have missed a factor. A little more
  /// may come from a neighbour's index, which a condition guards.
  [[nodiscard]] bool misses_a_factor(const std::string& guess, const std::string& bound) const {
    const auto guessed = draft_.at_sample_sizes(guess), reached = draft_.at_sample_sizes(bound);
    return guessed && reached && *reached / 3 > *guessed / 2;
  }

  /// The number of elements, from the best evidence that there is. It is empty if there is none.
  [[nodiscard]] std::string size_of(const Variable& buffer) const {
    std::string by_host = allocated(buffer);
    if (draft_.follows_sizes(by_host)) return by_host;
    if (std::string size = declared_size(buffer); !size.empty() || buffer.extents.size() > 1) return size;
    if (const Use use = use_of(draft_, buffer); use.accumulated && !use.indexed) return "1";
    if (holds_entries(buffer)) return entries_;
    Strings factors = extent_of(draft_, buffer.name);
    if (factors.empty() && (!by_host.empty() || bounded_by_argument(draft_, buffer.name))) return by_host;
    // Any size will do for what is gathered from, since the indices are made to fit it. One that the body has
    // no use for is the likeliest.
    if (factors.empty() && is_gathered(buffer))
      for (const std::string& size : draft_.sizes)
        if (size != entries_ && (factors.empty() || !has(draft_.body, size))) factors = {size};
    if (factors.empty()) factors = whole_problem(draft_);
    return joined(factors, " * ") + (buffer.name == offsets_ && !factors.empty() ? " + 1" : "");
  }

  /// The size, if it can be trusted, and its note.
  [[nodiscard]] std::pair<std::string, std::string> checked_size(const Variable& buffer) const {
    auto [size, note] = guessed_size(buffer);
    if (!size.empty() && size == allocated(buffer)) return {size, note};
    if (std::string bound = bound_of(draft_, buffer.name);
        !bound.empty() && bound != "0 + 1" && (size.empty() || misses_a_factor(size, bound)))
      return {std::move(bound), "the size, from the greatest value of its indices"};
    if (!size.empty()) return {size, note};
    if (std::string usual = size_by_name(buffer); !usual.empty())
      return {std::move(usual), "the size, as in BLAS"};
    return {"", note};
  }

  /// The size of an operand of a matrix product whose names are those of BLAS.
  [[nodiscard]] std::string size_by_name(const Variable& buffer) const {
    const std::string name = lower_case(buffer.name);
    Strings factors;
    for (const std::string& size : draft_.sizes)
      if (among(lower_case(size), name == "a" ? "m k" : name == "b" ? "k n" : name == "c" ? "m n" : ""))
        factors.push_back(size);
    return factors.size() == 2 && draft_.sizes.size() <= 3 && draft_.guessed.empty() ? joined(factors, " * ")
                                                                                     : "";
  }

  [[nodiscard]] std::pair<std::string, std::string> guessed_size(const Variable& buffer) const {
    const std::string size = size_of(buffer);
    const std::string hint = draft_.host.quote("allocates", definition(draft_.host.allocations, buffer.name));
    if (size.empty()) return {"", "its number of elements" + hint};
    if (size == allocated(buffer)) return {size, "the size, as the host allocates it"};
    if (!unexplained_.empty() && size != "1")
      return {"", "its number of elements, in which " + unexplained_ + " may have a part" + hint};
    const bool shows = size == "1" || size == entries_ || !extent_of(draft_, buffer.name).empty();
    return {size, (shows ? "the size, from its indices" : "the size, which the kernel does not show") + hint};
  }

  static SpecLine entry(std::string_view name, const std::string& type, const std::string& rest,
                        std::string note) {
    if (type.empty()) note = "a type that a spec knows, such as float4, or uint8 with the size in bytes";
    return {std::string(name),
            fmt::format("{{ name = {}, type = {}{} }}", toml_string(name),
                        type.empty() ? kTodo : toml_string(type), rest),
            std::move(note)};
  }

  static const char* access_of(Use use) {
    return !use.written ? "" : use.read ? R"(, access = "inout")" : R"(, access = "out")";
  }

  [[nodiscard]] SpecLine table_entry(const Variable& table) const {
    const auto extent = [&](int level) {
      return toml_expression(joined(extent_of(draft_, table.name, level), " * "));
    };
    if (table.pointers > 2)
      return {std::string(table.name), entry(table.name, "", "", "").value,
              "a spec cannot pass a table of tables"};
    draft_.rank = std::max<std::size_t>(draft_.rank, 2);
    // A row's pointer is often copied first, so the uses of the table do not show whether a row is written.
    return entry(
        table.name, draft_.type_name(table.type),
        fmt::format(", pointers = {}, size = {}{}", extent(0), extent(1), access_of({true, !table.is_const})),
        "the number of pointers, and of the elements behind each; if the rows overlap no other buffer, add "
        "restrict = true");
  }

  [[nodiscard]] SpecLine buffer_entry(const Variable& buffer) const {
    const std::string type = draft_.type_name(buffer.type);
    auto [size, note] = checked_size(buffer);
    const Use use = use_of(draft_, buffer);
    std::string rest = ", size = " + toml_expression(size);
    rest += access_of(use);
    if (std::ranges::any_of(positions(draft_.body, buffer.name),
                            [&](std::size_t i) { return is_null_test(draft_.body, i); }))
      rest += ", optional = true";
    const Variable* target = draft_.is_index(buffer.type) ? indexed_by(buffer.name) : nullptr;
    if (use.accumulated || (use.written && !use.read)) {
      rest += ", value = 0";
    } else if (buffer.name == offsets_ && !size.empty()) {
      rest += fmt::format(
          R"x(, generate = "i * {} // ({})")x", entries_,
          bare(size).ends_with(" + 1") ? bare(size).substr(0, bare(size).size() - 4) : size + " - 1");
      note += ", and these offsets, which make rows of one length; `file` takes real ones";
    } else if (target != nullptr && !size_of(*target).empty()) {
      rest += fmt::format(", random = [0, {}]", toml_expression(size_of(*target)));
      note += fmt::format(", and that it holds indices into {}", target->name);
    } else if (draft_.is_index(buffer.type)) {
      note += "; it holds random numbers below 100, so give indices or offsets a fill of their own";
    }
    const std::vector<Tokens> indices = subscripts(draft_, buffer.name);
    if (use.written && !indices.empty() && indices[0] == Tokens{"blockIdx.x"})
      note += "; if each block writes its part of a sum, write access = \"partial_sums\"";
    return entry(buffer.name, type, rest, note);
  }

  /// The value that the host passes, in TOML. It is empty if that is not known.
  [[nodiscard]] std::string passed_value(const Variable& scalar, const Tokens& passed) const {
    const std::string value = draft_.expression(passed, Side::host);
    if (draft_.is_index(scalar.type) && !value.empty()) return toml_value(value);
    std::string literal = joined(draft_.host.copies(passed).back(), "");
    if (literal.ends_with('f')) literal.pop_back();
    const auto number = to_number<double>(literal);
    return number ? fmt::format("{}", *number) : "";
  }

  /// Whether nothing reads a parameter or a field. A statement such as `UNUSED(flag);` reads nothing.
  [[nodiscard]] bool is_unused(const Variable& scalar) const {
    if (!has(draft_.reached, scalar.name)) return true;
    const Tokens& body = draft_.body;
    return draft_.as_compiled(scalar) != nullptr &&
           std::ranges::all_of(positions(body, scalar.name), [&](std::size_t i) {
             return sounds_like(at(body, i - 2), "unused void") && among(at(body, i + 1), ") ;");
           });
  }

  [[nodiscard]] SpecLine scalar_entry(const Variable& scalar, const Tokens& passed) const {
    const std::string type = draft_.type_name(scalar.type);
    if (is_tensor_map(scalar))
      return {
          std::string(scalar.name), entry(scalar.name, "", "", "").value,
          "to pass a tensor map inside a struct, make both of them `locals`, as the manual of specs shows"};
    if (type.empty())
      return {std::string(scalar.name), entry(scalar.name, "", ", value = " + kTodo, "").value,
              "a type that a spec knows, or `fields` that take the same bytes; bit-fields share one integer"};
    if (has(draft_.sizes, scalar.name)) return entry(scalar.name, type, "", "");
    if (const std::string value = passed_value(scalar, passed); !value.empty())
      return entry(scalar.name, type, ", value = " + value,
                   draft_.parameters_in(value.substr(1, value.size() - 2)).empty()
                       ? "the value, as the host passes it"
                       : "the value, which each launch works out in place of the one that you pass");
    if (const auto guessed = draft_.guessed.find(scalar.name); guessed != draft_.guessed.end())
      return entry(scalar.name, type, ", value = " + toml_value(guessed->second),
                   "the value, guessed from its name" + draft_.host.quote("passes", passed));
    if (is_unused(scalar)) return entry(scalar.name, type, ", value = 0", "");
    // An integer may steer loops and indices, so no value is safe.
    const auto known = tuner::find_type(type);
    if ((draft_.is_index(scalar.type) || (known && !known->floating() && type != "bool")) &&
        !sounds_like(scalar.name, "seed"))
      return entry(scalar.name, type, ", value = " + kTodo,
                   "a number, or an expression of sizes and constants" + draft_.host.quote("passes", passed));
    return entry(scalar.name, type,
                 sounds_like(scalar.name, "eps epsilon") ? ", value = 1e-5" : ", value = 1", "the value");
  }

  Draft& draft_;
  const std::vector<Variable>& parameters_;
  std::string offsets_;      ///< The buffer that holds offsets into others, if there is one.
  std::string entries_;      ///< The size of the buffers that those offsets point into.
  std::string unexplained_;  ///< A size that the body uses, though it is in no buffer's size or the grid.
};

}  // namespace

void draft_arguments(Draft& draft) { ArgumentDrafter(draft).add(); }

}  // namespace autotune::init
