#pragma once

#include <optional>
#include <string>
#include <vector>

// A spec's options, which may be written for NVRTC or for nvcc.
namespace autotune::jit {

struct Option {
  std::string
      name;  ///< The short name without dashes, such as "D" for --define-macro, if the option is known.
  std::string value;
  std::vector<std::string> written;  ///< The items of the list that it was made from.
};

/// Takes "-DA=1", "-D A=1", "--define-macro=A=1" and the two items "-D", "A=1" alike, and several options in
/// one item. It also takes the macros and folders out of -Xcompiler.
std::vector<Option> parse_options(const std::vector<std::string>& written);

/// Why no compiler can obey `option`, or an empty text if one can.
std::string objection_to(const Option& option);

/// The part of `option`, such as "-march=native", that makes the host's compiler define macros for its
/// processor. It is empty if there is none.
std::string processor_option(const Option& option);

/// Whether `option` is a macro, or is known to change a kernel's code or what compiles.
bool shapes_device_code(const Option& option);

/// How to write an option whose value a parameter has given. It is an empty text where 0 leaves the option
/// out, and nothing for an option that is not the optimiser's, or a value that it cannot take.
std::optional<std::string> as_varied_option(Option option);

/// The options that NVRTC gets. Those that concern only the host or the linker are left out.
std::vector<std::string> nvrtc_options(const std::vector<std::string>& written);

/// The options that nvcc gets, without the macros. nvcc hands its options to a shell, so this throws an input
/// Error for any that is not known to be harmless.
std::vector<std::string> nvcc_options(const std::vector<std::string>& written);

/// The #define and #undef lines that the options amount to.
std::string macros_of_options(const std::vector<std::string>& written);

/// The 17 of C++17.
int language_version(const std::vector<std::string>& written);

}  // namespace autotune::jit
