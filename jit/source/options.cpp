#include "jit/source/options.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"
#include "jit/source/tokens.hpp"

namespace autotune::jit {
namespace {

/// Pairs of a long name and its short one.
constexpr std::string_view kLongNames =
    "define-macro D undefine-macro U include-path I system-include isystem iquote I pre-include include "
    "gpu-architecture arch gpu-code code generate-code gencode optimize O compiler-options Xcompiler "
    "ptxas-options Xptxas linker-options Xlinker compiler-bindir ccbin relocatable-device-code rdc device-c "
    "dc "
    "dlink-time-opt dlto generate-line-info lineinfo device-debug G disable-warnings w debug g compile c "
    "output-file o library l library-path L machine m threads t verbose v resource-usage res-usage "
    "expt-extended-lambda extended-lambda Ofast-compile Ofc device-as-default-execution-space default-device";

constexpr std::string_view kWithValue =
    "D U I isystem include arch code gencode O Xcompiler Xptxas Xlinker Xcudafe Xfatbin Xnvlink ccbin rdc "
    "std "
    "ftz prec-div prec-sqrt fmad maxrregcount dopt diag-suppress diag-warn diag-error split-compile Ofc o l "
    "L m "
    "t x MT MF Werror cudart cudadevrt default-stream compress-mode keep-dir static-global-template-stub "
    "device-entity-has-hidden-visibility";

/// These concern the host, the linker or the files of a build. A kernel is compiled as a whole program.
constexpr std::string_view kForNeither =
    "O g c dc o l L m t x v rdc Xcompiler Xlinker Xcudafe Xfatbin Xnvlink ccbin cudart cudadevrt "
    "default-stream "
    "compress-mode res-usage shared cubin ptx fatbin pthread keep keep-dir forward-unknown-* use-local-env "
    "static-global-template-stub device-entity-has-hidden-visibility M MD MM MMD MP MT MF W* fPIC fopenmp "
    "fvisibility*";

constexpr std::string_view kForNvccAlone =
    "expt-relaxed-constexpr extended-lambda allow-unsupported-compiler";
constexpr std::string_view kForNvrtcAlone =
    "default-device device-int128 device-float128 minimal no-cache builtin-* pch* no-source-include";
constexpr std::string_view kForBoth =
    "std use_fast_math ftz prec-div prec-sqrt fmad maxrregcount lineinfo G dopt restrict w Xptxas Ofc "
    "extra-device-vectorization diag-suppress diag-warn diag-error split-compile";

/// The name and the value in one word such as "-O3" or "--std=c++17".
Option read_word(std::string_view word) {
  static const std::vector<std::string> long_names = split(kLongNames, " ");
  const std::size_t dashes = std::min(word.find_first_not_of('-'), word.size());
  const std::size_t end = std::min(word.find('=', dashes), word.size());
  Option option{std::string(word.substr(dashes, end - dashes)),
                std::string(word.substr(std::min(end + 1, word.size())))};
  for (std::size_t i = 0; i < long_names.size(); i += 2)
    if (option.name == long_names[i]) option.name = long_names[i + 1];
  if (dashes != 1 || among(option.name, kWithValue) || matches(option.name, kForBoth)) return option;
  for (const std::string_view joined : {"isystem", "D", "U", "I", "O", "L", "l", "m"})
    if (word.substr(1).starts_with(joined) && (joined != "m" || word == "-m64"))
      return {std::string(joined), std::string(word.substr(1 + joined.size()))};
  return option;
}

/// Cuts an item where a blank is followed by a dash, unless its option takes a value that may hold both.
std::vector<std::string> words_of(std::string_view item) {
  std::vector<std::string> words;
  while (!(item = trimmed(item)).empty()) {
    const std::size_t blank = std::min(item.find(' '), item.size());
    const Option first = read_word(item.substr(0, blank));
    if (among(first.name, "D I isystem include Xcompiler Xptxas Xcudafe Xlinker") || !item.starts_with('-')) {
      const bool joined = !first.value.empty() || !item.starts_with('-');
      words.emplace_back(joined ? item : item.substr(0, blank));
      if (!joined && blank < item.size()) words.emplace_back(trimmed(item.substr(blank)));
      break;
    }
    words.emplace_back(item.substr(0, blank));
    item.remove_prefix(blank);
  }
  return words;
}

void add_host_options(const Option& host, std::vector<Option>& options) {
  for (const std::string& word : split(host.value, ", \"'"))
    if (Option option = read_word(word); among(option.name, "D U I fopenmp") && word.size() > 2) {
      option.written = {word};
      options.push_back(std::move(option));
    }
}

std::string spelling(const Option& option) {
  if (among(option.name, "D U")) return "-" + option.name + option.value;
  return option.value.empty() ? "-" + option.name : fmt::format("-{}={}", option.name, option.value);
}

}  // namespace

std::vector<Option> parse_options(const std::vector<std::string>& written) {
  std::vector<Option> options;
  bool awaits_value = false;
  for (const std::string& item : written) {
    const std::vector<std::string> words =
        awaits_value ? std::vector{std::string(trimmed(item))} : words_of(item);
    for (const std::string& word : words) {
      if (awaits_value)
        options.back().value = word;
      else
        options.push_back(word.starts_with('-') ? read_word(word) : Option{word});
      options.back().written.push_back(word);
      awaits_value = !awaits_value && word.starts_with('-') && options.back().value.empty() &&
                     among(options.back().name, kWithValue);
    }
  }
  for (std::size_t i = 0, count = options.size(); i < count; ++i)
    if (options[i].name == "Xcompiler") add_host_options(Option(options[i]), options);
  return options;
}

std::string objection_to(const Option& option) {
  if (option.name == "dlto" || option.name == "optix-ir")
    return "it makes code for a later link, which cannot be loaded";
  if (among(option.name, "D U") && option.value.find_first_of("\r\n") != std::string::npos)
    return "a macro's value must be one line";
  for (const std::string& word : split(option.name == "Xcompiler" ? option.value : "", ", \"'"))
    if (matches(word, "-funsigned-char -fshort-enums -fshort-wchar -fpack-struct* -mms-bitfields"))
      return word + " changes the layout of types, which autotune cannot follow";
  return {};
}

std::string processor_option(const Option& option) {
  for (std::string& word : split(option.name == "Xcompiler" ? option.value : option.written.front(), ", \"'"))
    if (matches(word, "-march* -mcpu* -mavx* -msse* -mssse* -mfma* -mf16c -mbmi* -mamx* -mpopcnt"))
      return std::move(word);
  return {};
}

bool shapes_device_code(const Option& option) {
  return among(option.name, "D U fopenmp") || among(option.name, kForNvccAlone) ||
         (among(option.name, kForBoth) && !among(option.name, "G lineinfo") && option.value != "-v");
}

std::optional<std::string> as_varied_option(Option option) {
  const std::string word = lower_case(option.value);
  const bool off = among(word, "0 false"), on = among(word, "1 true");
  if (among(option.name, "ftz prec-div prec-sqrt fmad") && (on || off)) {
    option.value = on ? "true" : "false";
  } else if (among(option.name, "use_fast_math extra-device-vectorization restrict") &&
             (on || off || word.empty())) {
    option.value.clear();
    if (off) return "";
  } else if (option.name == "maxrregcount" && to_number<unsigned>(word)) {
    if (off) return "";
  } else if (!among(option.name, "Xptxas Ofc dopt")) {
    return std::nullopt;
  } else if (word.empty()) {
    return "";
  }
  return spelling(option);
}

std::vector<std::string> nvrtc_options(const std::vector<std::string>& written) {
  std::vector<std::string> options;
  for (const Option& option : parse_options(written))
    if (option.name == "fopenmp")
      options.emplace_back("-D_OPENMP=201511");
    else if (among(option.name, "D U") || among(option.name, kForBoth))
      options.push_back(spelling(option));
    else if (!matches(option.name, kForNeither) && !among(option.name, kForNvccAlone))
      append(options, option.written);
  return options;
}

std::vector<std::string> nvcc_options(const std::vector<std::string>& written) {
  const auto is_plain = [](char c) {
    return is_identifier_char(c) || std::string_view("+-=,.").find(c) != std::string_view::npos;
  };
  std::vector<std::string> options;
  for (Option option : parse_options(written)) {
    if (among(option.name, "D U") || matches(option.name, kForNeither) ||
        matches(option.name, kForNvrtcAlone))
      continue;
    std::ranges::replace(option.value, ' ', ',');
    const bool names_file =
        option.name == "Xptxas" && std::ranges::any_of(split(option.value, ",="), [](const auto& word) {
          return matches(word, "-o -optf --output-file --options-file");
        });
    if ((!among(option.name, kForBoth) && !among(option.name, kForNvccAlone)) || names_file ||
        !std::ranges::all_of(option.value, is_plain))
      fail_input("autotune does not pass the option '{}' to nvcc; remove it", fmt::join(option.written, " "));
    options.push_back(spelling(option));
  }
  return options;
}

std::string macros_of_options(const std::vector<std::string>& written) {
  std::string text;
  for (Option option : parse_options(written)) {
    if (option.name == "fopenmp") option = {"D", "_OPENMP=201511"};
    const std::size_t equals = option.value.find('=');
    if (among(option.name, "D U"))
      text += "#undef " + option.value.substr(0, option.value.find_first_of("=(")) + "\n";
    if (option.name == "D")
      text += fmt::format("#define {} {}\n", option.value.substr(0, equals),
                          equals == std::string::npos ? "1" : option.value.substr(equals + 1));
  }
  return text;
}

int language_version(const std::vector<std::string>& written) {
  int version = 17;
  for (const Option& option : parse_options(written))
    if (option.name == "std")
      version = to_number<int>(option.value.substr(option.value.rfind('+') + 1)).value_or(version);
  return version;
}

}  // namespace autotune::jit
