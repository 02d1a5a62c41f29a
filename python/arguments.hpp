#pragma once

#include <memory_resource>
#include <span>

#include "frameworks.hpp"

namespace autotune::python {

/// The arguments of one call and its stream, read from Python objects that must outlive this. The caller must
/// hold the GIL.
class Arguments {
 public:
  /// If `stream` is null or None, the current stream of the arrays' framework is used. With `as_views`,
  /// arrays come with their shapes and may have any strides.
  Arguments(std::span<PyObject* const> objects, nb::handle stream, bool as_views, nb::handle workspace = {});

  [[nodiscard]] const std::vector<Arg>& values() const { return values_; }
  [[nodiscard]] Stream stream() const { return stream_.value_or(nullptr); }

 private:
  using Numbers = std::span<const std::int64_t>;

  template <class T>
  std::span<T> allocate(std::size_t count) {
    return {std::pmr::polymorphic_allocator<T>(&arena_).allocate(count), count};
  }

  Arg read(nb::handle object);
  Arg read_integer(nb::handle object) const;
  Arg read_numpy_scalar(nb::handle object);
  Arg read_fields(nb::handle object);
  void add_fields(nb::handle object, int depth, std::pmr::vector<Arg>& fields);
  Arg read_workspace(nb::handle object);
  [[noreturn]] void refuse(const std::string& cause) const;

  // In arrays.cpp.
  Arg read_torch(nb::handle tensor, const KnownType& type);
  std::optional<Arg> read_through_dlpack(nb::handle object, const DLPackExchangeAPI& exchange);
  Arg read_cupy(nb::handle array, const KnownType& type);
  Arg read_interface(nb::handle object);
  Arg buffer(nb::handle address, nb::handle dtype, int device) const;
  Numbers read_numbers(nb::handle sequence, std::int64_t unit = 1);
  /// Completes `data` with its length, and makes a view of it if those are wanted. No `strides` mean
  /// row-major.
  Arg laid_out(Arg data, Numbers shape, Numbers strides);
  void wait_for_producers();
  bool needs_stream_of(const KnownType& type);
  void follow(Stream stream);

  std::array<std::byte, 1024> room_;  // NOLINT(*-member-init): the arena hands it out.
  std::pmr::monotonic_buffer_resource arena_{room_.data(), room_.size()};  ///< For views and fields.
  std::vector<Arg> values_;
  std::vector<nb::object> structs_;  ///< Copies that `values_` points into.
  /// The arrays whose interface names no stream, each with its index among the arguments.
  std::vector<std::pair<std::size_t, nb::handle>> without_stream_;
  std::optional<Stream> stream_;
  bool stream_given_ = false;
  bool as_views_;
  std::size_t listed_;              ///< The arguments before the workspace.
  PyObject* last_asked_ = nullptr;  ///< The last function that was asked for its current stream.
};

}  // namespace autotune::python
