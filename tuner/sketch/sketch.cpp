// What a Sketch learns from its source. What it learns from a call is in completion.cpp.
#include "tuner/sketch/sketch.hpp"

#include "jit/source/options.hpp"
#include "tuner/parse/parsed_source.hpp"
#include "tuner/problem/entry.hpp"
#include "tuner/problem/spec_rules.hpp"

namespace autotune::tuner {
namespace {

void collect_words(const json::value& value, std::set<std::string>& words) {
  if (const json::string* text = value.if_string())
    for (std::string& word : split(*text, " \t\n()[]{},+-*/%<>=!&|^~")) words.insert(std::move(word));
  if (const json::array* items = value.if_array())
    for (const json::value& item : *items) collect_words(item, words);
  if (const json::object* members = value.if_object())
    for (const auto& member : *members)
      if (!is_any_of(member.key(), {"name", "kernel", "from"}) &&
          !(member.key() == "args" && member.value().is_array() &&
            std::ranges::all_of(member.value().get_array(), &json::value::is_string)))
        collect_words(member.value(), words);
}

/// The #define lines of the constants, and of the parameters whose first value is plain to see.
std::string macros_of(const Entry& root) {
  std::string lines;
  for (const char* table : {"constants", "params"})
    for (const Entry& entry : root[table].members())
      if (const std::vector<Entry> values = entry.items();
          !values.empty() && (entry.is_array() || table[0] == 'c'))
        lines += fmt::format("#define {} {}\n", entry.key(), values[0].value().macro());
  return lines;
}

}  // namespace

class Sketch::Reader {
 public:
  Reader(Sketch& sketch, const Entry& root, const parse::ParsedSource& parsed)
      : sketch_(sketch), root_(root), parsed_(parsed) {
    for (const Entry& local : root["locals"].items()) locals_.push_back(local["name"].string());
  }

  void read() {
    const Entry args = root_["args"];
    if (args.is_array())
      for (const Entry& entry : args.items(kMaxNames)) add(entry["name"].string(), entry);
    const std::vector<Entry> steps = root_["steps"].items(kMaxSteps);
    for (std::size_t i = 0; i < steps.size(); ++i)
      read_kernel(steps[i]["kernel"].string(), fmt::format("/steps/{}", i), steps[i]);
    if (!root_["steps"])
      read_kernel(root_["kernel"] ? root_["kernel"].string() : "", "/launch", root_["launch"]);
    if (const Entry reference = root_["verify"]["reference"])
      read_kernel(reference.string(), "/verify", root_["verify"]);
    for (const Entry& entry : args.is_array() ? std::vector<Entry>() : args.members()) {
      if (find(entry.key()) == nullptr)
        entry.refuse("the kernel has no such parameter" +
                     suggestion(entry.key(), mapped(sketch_.operands_, &Operand::name)));
      find(entry.key())->entry = entry.table();
    }
    for (const Entry& entry : root_["symbols"].items(kMaxNames)) {
      add(entry["name"].string(), entry);
      ++sketch_.symbols_;
    }
  }

 private:
  Operand* find(std::string_view name) {
    const auto found = std::ranges::find(sketch_.operands_, name, &Operand::name);
    return found != sketch_.operands_.end() ? &*found : nullptr;
  }

  void add(std::string name, const Entry& entry) {
    sketch_.operands_.push_back({std::move(name), entry.table()});
  }

  /// `table` is a JSON pointer.
  void set(const std::string& table, const char* key, json::value value) {
    json::value keys = std::move(sketch_.keys_);
    keys.at_pointer(table).as_object()[key] = std::move(value);
    sketch_.keys_ = std::move(keys.as_object());
  }

  /// Null for a kernel that no declaration shows, as one that a macro makes, if the keys list all arguments.
  [[nodiscard]] const parse::FunctionDefinition* declaration_of(const std::string& instance) const {
    try {
      return &parsed_.kernel(std::string(trimmed(instance.substr(0, instance.find('<')))),
                             sketch_.from_text_ ? "the source" : root_["source"].string(), "name one");
    } catch (const Error&) {
      if (root_["args"].is_array() && !instance.empty()) return nullptr;
      throw;
    }
  }

  /// `launch` is the table at `launch_pointer`, which may name the kernel's operands.
  void read_kernel(const std::string& instance, const std::string& launch_pointer, const Entry& launch) {
    const parse::FunctionDefinition* kernel = declaration_of(instance);
    if (sketch_.name_.empty())
      sketch_.name_ = kernel != nullptr ? kernel->name : instance.substr(0, instance.find('<'));
    if (kernel == nullptr) return;
    const bool is_instance = instance.find('<') != std::string::npos;
    const std::string table = launch_pointer == "/launch" ? "" : launch_pointer;
    const char* key = launch_pointer == "/verify" ? "reference" : "kernel";
    if (!is_instance) set(table, key, json::string(kernel->qualified_name()));
    if (!is_instance && !kernel->template_parameters.empty())
      sketch_.templates_.push_back(
          {table + "/" + key, mapped(kernel->template_parameters, [](const parse::Variable& parameter) {
             return TemplateParameter{std::string(parameter.name), parse::joined(parameter.value, " ")};
           })});
    if (kernel->parameters.size() > kMaxNames)
      fail_input("{} has more than {} parameters", sketch_.name_, kMaxNames);

    // A kernel that has all the arguments to itself takes them in their order, whatever they are called.
    const bool by_position =
        !launch["args"] && locals_.empty() && (launch_pointer == "/verify" || root_["args"].is_array());
    std::vector<std::string> names = mapped(launch["args"].items(kMaxNames), &Entry::string);
    for (std::size_t i = 0; i < kernel->parameters.size(); ++i) {
      const parse::Variable& parameter = kernel->parameters[i];
      if (!launch["args"])
        names.push_back(by_position && i < sketch_.operands_.size() ? sketch_.operands_[i].name
                        : parameter.name.empty()                    ? fmt::format("arg{}", i + 1)
                                                                    : std::string(parameter.name));
      if (i < names.size() && !contains(locals_, names[i])) describe(names[i], parameter, *kernel);
    }
    if (launch && !by_position && (!locals_.empty() || root_["steps"]))
      set(launch_pointer, "args", json::array(names.begin(), names.end()));
  }

  void describe(const std::string& name, const parse::Variable& written,
                const parse::FunctionDefinition& kernel) {
    if (find(name) == nullptr && root_["args"].is_array()) return;
    Operand& operand = find(name) != nullptr ? *find(name) : sketch_.operands_.emplace_back(Operand{name});
    const auto is_template = [&](std::string_view word) {
      return std::ranges::count(kernel.template_parameters, word, &parse::Variable::name) > 0;
    };
    const parse::Variable variable = parsed_.resolved(
        written, [&](std::string_view word) { return is_template(word) || sketch_.sets(word); });
    operand.is_const = variable.is_const && (operand.is_const || !operand.declared);
    if (std::exchange(operand.declared, true)) return;
    operand.pointers = variable.pointers;
    const std::string word(variable.type.size() == 1 ? variable.type[0] : "");
    if (const Entry constant = root_["constants"][word]; constant.is_string() && find_type(constant.string()))
      operand.type = constant.string();
    else if (is_template(word))
      operand.template_type = word;
    else if (!(variable.pointers == 1 && word == "char"))  // Such a pointer stands for any memory.
      operand.type = parse::name_in_spec(variable.type);
  }

  Sketch& sketch_;
  const Entry& root_;
  const parse::ParsedSource& parsed_;
  std::vector<std::string> locals_;
};

bool Sketch::Operand::is_buffer() const {
  return !entry.contains("texture") &&
         (pointers > 0 || entry.contains("size") || entry.contains("shape") || entry.contains("access"));
}

std::string Sketch::Operand::access() const {
  const json::value* stated = entry.if_contains("access");
  return stated != nullptr && stated->is_string() ? lower_case(stated->get_string())
         : pointers > 0 && !is_const              ? "inout"
                                                  : "in";
}

bool Sketch::sets(std::string_view name) const {
  return std::ranges::any_of(std::array{"constants", "params"}, [&](const char* key) {
    const json::value* table = keys_.if_contains(key);
    return table != nullptr && table->is_object() && table->get_object().contains(name);
  });
}

Sketch::Sketch(json::object keys, std::optional<std::string> source)
    : keys_(std::move(keys)), from_text_(source) {
  const json::value* kernel = keys_.if_contains("kernel");
  Document document{kernel != nullptr && kernel->is_string() && !kernel->get_string().empty()
                        ? std::string(kernel->get_string())
                        : "the spec",
                    keys_};
  const Entry root(document);
  if (from_text_) keys_["source"] = "source.cu";
  Spec spec{.source = from_text_ ? "source.cu" : root["source"].string()};
  add_options(spec, mapped(root["options"].items(), &Entry::string), {}, root["options"].origin());
  const auto read = [&](const fs::path& path) {
    std::optional<std::string> text = jit::read_source_file(path);
    if (text) files_->emplace(path.string(), *text);
    return text;
  };
  std::string text =
      source ? clean_text(std::move(*source), "the source") : read_text(spec.source, jit::kMaxSourceBytes);
  files_->emplace(spec.source.string(), text);
  const jit::Sources sources = jit::collect_sources(
      {spec.source, std::move(text), spec.include_folders, spec.options, read, spec.included_first});
  const std::string macros = jit::macros_of_options(spec.options) + macros_of(root);
  const parse::ParsedSource parsed(sources, macros);
  Reader(*this, root, parsed).read();
  collect_words(document.root, named_);
  for (const Entry& size : root["problem"].members()) named_.insert(size.key());
  for (const Entry& size : root["dispatch"].members()) named_.insert(size.key());
}

}  // namespace autotune::tuner
