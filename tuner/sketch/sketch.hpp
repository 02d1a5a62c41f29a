#pragma once

#include <set>

#include "base/environment.hpp"
#include "tuner/problem/bundle.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/sketch/pattern.hpp"

namespace autotune::tuner {

/// A spec that leaves out what its kernels' declarations and a call can tell: the arguments' names, types and
/// lengths, the problem sizes, and a template's arguments. Immutable.
class Sketch {
 public:
  /// `keys` are those of a JSON spec, except that `args` may be a table of entries by name. Without `source`
  /// they name a file. All files are read now.
  Sketch(json::object keys, std::optional<std::string> source);

  /// One argument of a call.
  struct Operand {
    std::string name;
    json::object entry;         ///< What the user has said of it.
    std::string type;           ///< As a spec names it; empty if the declaration does not tell.
    std::string template_type;  ///< The template parameter that stands for its type, if one does.
    int pointers = 0;
    bool is_const = false;
    bool declared = false;  ///< A kernel has a parameter of its name.

    [[nodiscard]] bool is_buffer() const;
    /// As the user has stated it, or else as its constness allows.
    [[nodiscard]] std::string access() const;
  };

  struct Completion {
    LoadedSpec loaded;
    Pattern pattern;
    std::string doubt;  ///< As LengthGuesser::doubt gives it.
  };

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<Operand>& operands() const { return operands_; }

  /// The spec for a call that none of the `earlier` patterns admits, of which the latest comes first.
  [[nodiscard]] Completion complete(std::span<const Arg> args,
                                    const std::vector<const Pattern*>& earlier) const;

  /// Writes the text of a completion to `path`, as JSON or TOML, and a source that was given as text beside
  /// it.
  void save(const std::string& spec, const fs::path& path, const Environment& environment) const;

 private:
  class Completer;

  struct TemplateParameter {
    std::string name;
    std::string preset;  ///< Its default argument, if it has one.
  };

  /// A kernel that the keys name without a template's arguments.
  struct Template {
    std::string pointer;  ///< To its name in the keys, as a JSON pointer.
    std::vector<TemplateParameter> parameters;
  };

  class Reader;

  /// Whether the keys make `name` a parameter or a constant.
  [[nodiscard]] bool sets(std::string_view name) const;

  json::object keys_;
  std::string name_;
  bool from_text_;
  std::shared_ptr<std::map<std::string, std::string>> files_ =
      std::make_shared<std::map<std::string, std::string>>();
  std::vector<Operand> operands_;  ///< The symbols come last.
  std::size_t symbols_ = 0;
  std::vector<Template> templates_;
  std::set<std::string> named_;  ///< The words of the keys' expressions.
};

}  // namespace autotune::tuner
