#include "tuner/problem/varied_options.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "jit/source/options.hpp"
#include "tuner/problem/identity.hpp"

namespace autotune::tuner {
namespace {

std::vector<std::string> names_in_braces(std::string_view text) {
  std::vector<std::string> names;
  for (std::size_t open = 0; (open = text.find('{', open)) != std::string_view::npos; ++open)
    if (const std::string_view name = text.substr(open + 1, text.find('}', open) - open - 1);
        is_identifier(name))
      names.emplace_back(name);
  return names;
}

std::vector<std::string> options_with(const Spec& spec, const Config& config, const std::string& origin) {
  std::vector<std::string> written = spec.varied_options, options;
  for (std::string& text : written)
    for (std::size_t i = 0; i < config.size(); ++i)
      boost::replace_all(text, "{" + spec.parameters[i].name + "}", config[i].macro());
  for (const std::string& text : written)
    for (const jit::Option& option : jit::parse_options({text})) {
      const std::optional<std::string> settled = jit::as_varied_option(option);
      if (!settled)
        fail_input(
            "{}: with its parameter's value an option is '{}'. Only the optimiser's options can vary: "
            "--maxrregcount=NUMBER; "
            "--use_fast_math, --fmad, --ftz, --prec-div, --prec-sqrt, --restrict and "
            "--extra-device-vectorization with a boolean; "
            "and -Xptxas=TEXT, --Ofast-compile=TEXT and --dopt=TEXT",
            origin, shortened(text, 100));
      if (!settled->empty()) options.push_back(*settled);
    }
  return options;
}

bool is_varied_option(const std::string& written) {
  if (names_in_braces(written).empty()) return false;
  const std::vector<jit::Option> options = jit::parse_options({written});
  return trimmed(written).starts_with('{') || std::ranges::any_of(options, [](const jit::Option& option) {
           return option.written[0].starts_with('-') &&
                  !names_in_braces(option.name + option.value).empty() &&
                  !is_any_of(option.name, {"D", "U", "I", "isystem", "include", "Xcompiler"});
         });
}

}  // namespace

std::vector<std::string> take_varied_options(Spec& spec, const std::vector<std::string>& written) {
  std::vector<std::string> fixed;
  for (std::size_t i = 0; i < written.size(); ++i) {
    std::vector<std::string> items{written[i]};
    // An option whose value is the next item takes that in.
    if (i + 1 < written.size() &&
        jit::parse_options({written[i], "x"}).size() == jit::parse_options(items).size())
      items.push_back(written[++i]);
    if (std::string text = fmt::format("{}", fmt::join(items, " ")); is_varied_option(text))
      spec.varied_options.push_back(std::move(text));
    else
      append(fixed, items);
  }
  return fixed;
}

bool is_in_an_option(const Spec& spec, const Parameter& parameter) {
  return std::ranges::any_of(spec.varied_options, [&](const std::string& text) {
    return contains(names_in_braces(text), parameter.name);
  });
}

void check_varied_options(const Spec& spec, const std::string& origin) {
  const std::vector<std::string> known = mapped(spec.parameters, &Parameter::name);
  for (const std::string& text : spec.varied_options)
    for (const std::string& name : names_in_braces(text))
      if (!contains(known, name))
        fail_input("{}: there is no parameter '{}'{}", origin, name, suggestion(name, known));
  // Values that follow the sizes or the GPU are checked when they are compiled.
  Config usual(known.size());
  std::vector<std::pair<std::size_t, Value>> all;
  for (std::size_t i = 0; i < known.size(); ++i) {
    const Parameter& parameter = spec.parameters[i];
    if (!is_in_an_option(spec, parameter)) continue;
    if (!parameter.values.slots().empty()) return;
    usual[i] = default_of(parameter).evaluate({});
    const Value values = parameter.values.evaluate({});
    for (const Value& value : values.is_list() ? values.list() : std::vector{values})
      all.emplace_back(i, value);
  }
  for (const auto& [index, value] : all) {
    Config config = usual;
    config[index] = value;
    options_with(spec, config, origin);
  }
}

std::vector<std::string> varied_options(const Spec& spec, const Config& config) {
  return options_with(spec, config, spec.origin);
}

}  // namespace autotune::tuner
