#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tuner/spec/binding.hpp"

namespace autotune::tuner {

/// How the worker comes by the bytes of a buffer.
struct Contents {
  enum class Kind { none, constant, random, file };

  Kind kind = Kind::none;
  Scalar type;
  Bits bits = 0;  ///< The constant, or the seed.
  double low = 0;
  double high = 0;
  std::string path;
  std::uint64_t offset = 0;
};

/// One allocation. Arguments that alias each other share it.
struct Region {
  std::uint64_t bytes = 0;
  std::uint64_t misalignment = 0;  ///< Of its first byte, from a multiple of 512.
  Contents contents;
};

/// A buffer argument: part of a region.
struct View {
  std::string name;
  std::size_t region = 0;
  std::uint64_t offset = 0;
  std::uint64_t count = 0;  ///< Of scalars.
  Scalar type;
  bool written = false;
  bool scratch = false;   ///< Written, and reset before each launch, but never compared.
  bool summed = false;    ///< Zeroed before each launch, and compared by its total.
  bool poisoned = false;  ///< Overwritten before each launch, so that a skipped element shows.
  bool symbol = false;
  Contents expected;
  Tolerance tolerance;

  [[nodiscard]] std::uint64_t bytes() const { return count * static_cast<std::uint64_t>(type.bytes); }
};

/// A kernel's parameter: these bytes, or else the address of a view.
struct Passed {
  std::string bytes;
  std::size_t view = 0;
};

/// A texture object that the worker makes. Its handle takes the place of the parameter's bytes.
struct Sampled {
  std::string name;
  std::size_t parameter = 0;
  jit::TextureLayout layout;
  Contents contents;
};

/// The arguments of a kernel at one problem size, in a form that another process can rebuild.
struct Workload {
  std::vector<Region> regions;
  std::vector<View> views;
  std::vector<Passed> parameters;
  std::vector<Sampled> textures;
  std::vector<std::shared_ptr<MemoryFile>> files;  ///< Keeps the paths of generated contents valid.
};

enum class Alignment {
  generous,  ///< As an allocator gives it.
  least,     ///< Each buffer is aligned to its element type and no further.
};

/// The arguments as the spec describes them. Throws an input Error for a bad value or data file.
Workload make_workload(const Binding& binding, Alignment alignment = Alignment::generous);

/// Gives a copy of a caller's arguments the spec's textures, since a handle means nothing to another process.
void add_textures(const Binding& binding, Workload& workload);

/// A buffer argument of `count` scalars, not yet placed in a region.
View view_of(const Argument& argument, std::uint64_t count);
View view_of(const Binding& binding, const Argument& argument);

/// The value that one configuration gives one of a Workload's parameters.
struct Computed {
  std::size_t parameter = 0;
  std::string bytes;
};

std::vector<Computed> computed_arguments(const Binding& binding, const Config& config);

}  // namespace autotune::tuner
