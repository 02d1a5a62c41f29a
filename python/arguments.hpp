#pragma once

#include <nanobind/nanobind.h>

#include <autotune/autotune.hpp>
#include <span>

namespace autotune::python {

namespace nb = nanobind;

struct KnownType;

/// The arguments of one call and its stream, read from Python objects that must outlive this. The caller must
/// hold the GIL.
class Arguments {
 public:
  /// If `stream` is null or None, the current stream of the arrays' framework is used.
  Arguments(std::span<PyObject* const> objects, nb::handle stream);

  [[nodiscard]] const std::vector<Arg>& values() const { return values_; }
  [[nodiscard]] Stream stream() const { return stream_.value_or(nullptr); }

 private:
  Arg read(nb::handle object);
  Arg read_integer(nb::handle object) const;
  Arg read_numpy_scalar(nb::handle object);
  Arg read_torch(nb::handle tensor, const KnownType& type);
  Arg read_cupy(nb::handle array, const KnownType& type);
  Arg read_interface(nb::handle object);
  Arg buffer(nb::handle address, nb::handle dtype, std::int64_t bytes, int device) const;
  void wait_for_producers();
  bool needs_stream_of(const KnownType& type);
  void follow(Stream stream);
  [[noreturn]] void refuse(const std::string& cause) const;

  std::vector<Arg> values_;
  std::vector<nb::object> structs_;  ///< Copies that `values_` points into.
  /// The arrays whose interface names no stream, each with its index among the arguments.
  std::vector<std::pair<std::size_t, nb::handle>> without_stream_;
  std::optional<Stream> stream_;
  bool stream_given_ = false;
  PyObject* last_asked_ = nullptr;  ///< The last function that was asked for its current stream.
};

/// Takes anything with `__index__`.
std::int64_t to_integer(nb::handle object);

/// Takes a mapping, None or null.
Problem to_problem(nb::handle sizes);

/// Takes an integer, or a sequence of one to three.
Dim to_dim(nb::handle object);

}  // namespace autotune::python
