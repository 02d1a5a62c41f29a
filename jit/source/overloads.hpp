#pragma once

#include "jit/source/device_code.hpp"
#include "jit/source/edits.hpp"

// Under nvcc a host function takes part in overload resolution for device code too. Were it simply left out,
// a call that nvcc refuses would go to another overload, and sizeof and decltype would differ. So its
// signature stays, with no definition: asking about a call has nvcc's answer, and making it fails to link.
namespace autotune::jit {

/// The tokens of a host function up to its body. There are none if they would not declare it again.
Tokens signature_of(const Declaration& function);

/// The names of the types, constants and macros that `signature` needs, other than built-in ones.
Words names_needed(const Declaration& function, const Tokens& signature);

/// Whether `word` only says where or how a function is compiled.
bool is_function_specifier(std::string_view word);

/// The text that replaces member number `index` of a class, if it is a constructor, a destructor or a virtual
/// function that is left out. A class that lost those could be laid out differently, and be created without a
/// constructor having run.
std::string placeholder_member(const Declaration& member, std::size_t index);

/// Leaves out `declared`, but for its signature if that is one of `code.kept_signatures`.
void leave_out(const Declaration& declared, bool is_member, const DeviceCode& code, Edits& edits);

}  // namespace autotune::jit
