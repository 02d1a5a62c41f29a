#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tuner/problem/binding.hpp"

namespace autotune::tuner {

/// How the worker comes by the bytes of a buffer.
struct Contents {
  enum class Kind {
    none,
    constant,
    random,
    file,
    normal,     ///< `low` is the mean, and `high` the standard deviation.
    real_part,  ///< Complex numbers whose real part is the constant.
  };

  Kind kind = Kind::none;
  Scalar type;
  Bits bits = 0;  ///< The constant, or the seed.
  double low = 0;
  double high = 0;
  std::string path;
  std::uint64_t offset = 0;
  /// They are random floats for which the spec states no fill. Their range is ours to choose, and they may
  /// change.
  bool ordinary = false;
};

/// One allocation. Arguments that alias each other share it.
struct Region {
  std::uint64_t bytes = 0;
  std::uint64_t misalignment = 0;  ///< How far its first byte lies past a multiple of 512.
  Contents contents;
};

/// A buffer argument: part of a region.
struct View {
  std::string name;
  std::size_t region = 0;
  std::uint64_t offset = 0;
  std::uint64_t count = 0;  ///< It counts scalars, so a float4 counts as four.
  Scalar type;
  bool written = false;
  bool scratch = false;   ///< Written, and reset before each launch, but never compared.
  bool summed = false;    ///< Zeroed before each launch, and compared by its total.
  bool poisoned = false;  ///< Overwritten before each launch, so that a skipped element shows.
  bool symbol = false;
  Contents expected;
  Tolerance tolerance;
  Contents refill;  ///< Written over the region's contents.
  bool complex = false;
  std::uint64_t gaps = 0;  ///< Those of `count` that its strides skip.
  /// Set for a table: the kernel gets pointers to so many equal parts of the view.
  std::optional<std::uint64_t> rows;
  bool reversed = false;  ///< The first row lies last, so that no kernel can count on their order.

  [[nodiscard]] bool is_output() const { return written && !scratch && count > 0; }
  [[nodiscard]] bool compared() const { return is_output() && tolerance.compare != Compare::none; }
  /// Whether both are tables that can be one.
  [[nodiscard]] bool has_rows_like(const View& other) const {
    return rows && rows == other.rows && bytes() == other.bytes() && reversed == other.reversed;
  }
  [[nodiscard]] std::uint64_t bytes() const { return count * static_cast<std::uint64_t>(type.bytes); }
};

/// The value of one argument of the spec: these bytes, or else the address of a view. A null buffer has both.
struct Passed {
  std::string bytes;
  std::size_t view = 0;
  std::optional<Place> within;  ///< The value goes there too.
};

/// An object that the worker makes, such as a texture. Its handle takes the place of the parameter's bytes.
struct MadeObject {
  std::string name;
  std::size_t parameter = 0;
  jit::ObjectLayout layout;
  Contents contents;
};

/// How the worker stages a Workload.
struct Staging {
  bool probe = false;       ///< It is checked and not timed.
  bool at_edge = false;     ///< Each region ends as near to an unmapped page as its misalignment allows.
  bool alternates = true;   ///< Ordinary contents have two versions, which each kernel gets in turn.
  bool keep_files = false;  ///< Its files do not change, so the worker may keep them on the GPU.
  /// Unless there is expected data, random buffers end in the extremes of their range, so that a kernel which
  /// drops its last elements shows even if it only finds a maximum.
  bool extremes = false;
  Bits seed = 0;  ///< It is added to the seed of all random contents.
};

/// The arguments of a kernel at one problem size, in a form that another process can rebuild.
struct Workload {
  std::vector<Region> regions;
  std::vector<View> views;
  std::vector<Passed> parameters;
  std::vector<MadeObject> objects;
  Staging staging;
  std::vector<std::shared_ptr<MemoryFile>> files;  ///< Keeps the paths of generated contents valid.
  /// An application's judge. It gets a file with the bytes of each output in turn, and returns why those are
  /// wrong, or nothing. It does not go to the worker.
  std::function<std::string(const fs::path&)> judge;

  [[nodiscard]] std::uint64_t bytes() const;  ///< The total of its regions and objects.
  [[nodiscard]] bool has_expected() const;
};

/// Which fills of the spec a Workload gets.
enum class Fills {
  stated,
  /// Inputs that the spec leaves constant get random data, and outputs have no expected data.
  other_floats,
  other_numbers,  ///< The same for integers too.
};

/// The arguments as the spec describes them. Throws an input Error for a bad value or data file.
Workload make_workload(const Binding& binding, Fills fills = Fills::stated);

/// Gives the inputs of `workload` generated data in place of a caller's or a file's, and floats of 0
/// the spec's values. It keeps all else.
void replace_inputs(const Binding& binding, Fills fills, Workload& workload);

/// Sets the range of the ordinary contents. False if there are none.
bool set_ordinary_range(Workload& workload, double low, double high);

/// Gives a copy of a caller's arguments the spec's objects, since a handle means nothing to another process.
void add_objects(const Binding& binding, Workload& workload);

/// Gives a table of a copy the spec's data, where the caller's could not be read.
void fill_as_stated(const Binding& binding, std::size_t argument, Workload& workload);

/// A buffer argument of `count` scalars, not yet placed in a region.
View view_of(const Argument& argument, std::uint64_t count);
/// The same at the sizes of `binding`, which a view needs to know its gaps and rows.
View view_of(const Binding& binding, const Argument& argument);

/// Region::misalignment for a buffer's own region. No guard can see the rows of a table, so they are checked
/// at the least alignment that they can have.
std::uint64_t least_misalignment(const Argument& argument);

/// The value that one configuration gives one of a Workload's parameters.
struct Computed {
  std::size_t parameter = 0;
  std::string bytes;
};

std::vector<Computed> computed_arguments(const Binding& binding, const Config& config);

}  // namespace autotune::tuner
