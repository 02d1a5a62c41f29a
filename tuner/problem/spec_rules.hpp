#pragma once

#include "tuner/problem/spec.hpp"

// What the readers of both formats share.
namespace autotune::tuner {

/// Adds `name`. Refuses one that is taken, or is no identifier, as a mistake at `origin`.
void define_name(Names& names, const std::string& name, Expression meaning, const std::string& origin);

/// The names of the device's properties, once the counts of parameters and problem sizes are known.
Names device_names(const Spec& spec);

/// `names` and `i`, the index of the element that a generator computes.
Names generator_names(const Spec& spec, Names names);

/// Such as "lda", "row_stride" or "pitch".
bool is_named_like_a_stride(std::string_view name);

/// Refuses a value that cannot be the text of a macro.
void check_macro_value(const Value& value, const std::string& origin);

/// Sorts compiler options, written as for nvcc, into the spec's options and its include folders.
void add_options(Spec& spec, const std::vector<std::string>& written, const fs::path& folder,
                 const std::string& origin);

/// Refuses a spec whose expressions read what is not known when they are evaluated.
void check_dependencies(const Spec& spec);

}  // namespace autotune::tuner
