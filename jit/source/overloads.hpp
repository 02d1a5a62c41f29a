#pragma once

#include "jit/source/device_code.hpp"
#include "jit/source/edits.hpp"

// Under nvcc a host function takes part in overload resolution for device code too. Were it simply left out,
// a call that nvcc refuses would go to another overload, and sizeof and decltype would differ. So its
// signature stays, with no definition: asking about a call has nvcc's answer, and making it fails to link.
namespace autotune::jit {

/// The tokens of a host function up to its body. Empty if it cannot be declared again by them.
Tokens signature_of(const Declaration& function);

/// The names of the types, constants and macros that `signature` needs, other than built-in ones.
Words names_needed(const Declaration& function, const Tokens& signature);

/// Whether it only says where or how a function is compiled.
bool is_function_specifier(std::string_view word);

/// What takes the place of member `index` of a class, which is left out. A class that lost its
/// constructors could be laid out differently, and could be created without one having run.
std::string stand_in(const Declaration& member, std::size_t index);

/// Leaves out `declared`, but for its signature if `code` wants that.
void leave_out(const Declaration& declared, bool is_member, const DeviceCode& code, Edits& edits);

}  // namespace autotune::jit
