#pragma once

#include "conversions.hpp"
#include "frameworks.hpp"

namespace autotune::python {

/// How a kernel takes its arguments.
struct Expectations {
  std::vector<std::string> names;  ///< For messages. A Function has none.
  bool as_views = false;           ///< Arrays come with their shapes, and may have any strides.
};

/// The arguments of one call and its stream, read from Python objects that must outlive this. The caller must
/// hold the GIL.
class Arguments {
 public:
  /// If `stream` is null or None, the current stream of the arrays' framework is used.
  Arguments(Objects objects, PyObject* stream, const Expectations& expected, PyObject* workspace = nullptr);

  [[nodiscard]] std::span<const Arg> values() const { return values_.first(done_); }
  [[nodiscard]] Stream stream() const { return stream_.value_or(nullptr); }

 private:
  using Numbers = std::span<const std::int64_t>;

  template <class T>
  std::span<T> allocate(std::size_t count) {
    static_assert(sizeof(T) % sizeof(std::int64_t) == 0);
    const std::size_t bytes = count * sizeof(T);
    void* memory = bytes <= room_.size() - used_ ? room_.data() + std::exchange(used_, used_ + bytes)
                                                 : allocate_more(bytes);
    return {static_cast<T*>(memory), count};
  }
  [[gnu::noinline]] void* allocate_more(std::size_t bytes);

  void read_all(Objects objects, PyObject* workspace);
  [[gnu::noinline]] Arg read(PyObject* object);
  Arg read_integer(PyObject* object) const;
  Arg read_numpy_scalar(PyObject* object);
  Arg read_fields(PyObject* object);
  void add_fields(PyObject* object, int depth, std::vector<Arg>& fields);
  [[gnu::noinline]] Arg read_workspace(PyObject* object);
  [[noreturn, gnu::noinline]] void refuse(std::string_view cause) const;

  // In arrays.cpp.
  bool read_packed_tensor(PyObject* tensor, const KnownType& type, Arg& result);
  Arg read_torch(PyObject* tensor, const KnownType& type);
  void follow_torch(const KnownType& type, int device);
  Arg read_cupy(PyObject* array, const KnownType& type);
  Arg read_interface(PyObject* object, PyObject* interface);
  Arg read_dlpack(PyObject* object);
  Object export_dlpack(PyObject* object) const;
  Arg buffer(PyObject* address, PyObject* dtype, int device) const;
  Numbers read_numbers(PyObject* sequence, std::int64_t unit = 1);
  /// Completes `data` with its length, and makes a view of it if those are wanted. No `strides` mean
  /// row-major.
  Arg laid_out(Arg data, Numbers shape, Numbers strides);
  bool needs_stream_of(const KnownType& type);
  void follow(Stream stream);

  const Expectations& expected_;
  std::span<Arg> values_;
  std::size_t done_ = 0;  ///< So many of the values have been read.
  std::size_t listed_;    ///< The arguments before the workspace.
  std::optional<Stream> stream_;
  bool stream_given_;
  bool as_views_;
  bool awaits_stream_ = false;      ///< An array can be read only once the stream is known.
  PyObject* last_asked_ = nullptr;  ///< The last function that was asked for its current stream.
  std::vector<Object> kept_;        ///< What `values_` points into.
  std::size_t used_ = 0;
  alignas(std::int64_t) std::array<std::byte, 2048> room_;  // NOLINT(*-member-init): `allocate` hands it out.
};

}  // namespace autotune::python
