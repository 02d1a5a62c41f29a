#pragma once

#include <variant>

#include "tuner/problem/argument_buffer.hpp"
#include "tuner/problem/argument_scalar.hpp"
#include "tuner/problem/argument_struct.hpp"
#include "tuner/problem/argument_texture.hpp"

namespace autotune::tuner {

/// One argument of a kernel. Most code needs only its fields and its array, and leaves the rest to its kind.
///
/// A kind has `is_meant_by`, which tells from the keys of an entry of the spec whether it is of that kind,
/// and `read`, which fills the argument from that entry. Its other members serve the functions below, and it
/// may leave out `number` and `object`.
struct Argument {
  /// An entry of a spec is of the first of these kinds that is meant by it.
  using Kind = std::variant<TextureArgument, BufferArgument, StructArgument, ScalarArgument>;

  std::string name;
  std::string origin;      ///< Where it stands in the spec, for messages.
  bool passed = true;      ///< The kernel takes it as a parameter.
  std::int64_t bytes = 8;  ///< The size of that parameter.
  std::vector<Field> fields;
  std::optional<Array> array;
  Kind kind = ScalarArgument();
  std::optional<Place> within;  ///< Set for a buffer that is a field of a struct, and so is not `passed`.

  /// Makes `field` all that it has.
  void hold(Field field) {
    bytes = field.type.bytes();
    fields = {std::move(field)};
  }

  /// `size` bytes that hold the values of its fields, and zeros elsewhere.
  [[nodiscard]] std::string encode(std::span<const Value> slots, std::int64_t size) const;

  /// As in C, such as "const float x[n]".
  [[nodiscard]] std::string declaration() const {
    return std::visit([&](const auto& own) { return own.declaration(*this); }, kind);
  }

  /// What is wrong with passing it for `parameter`, whose size is right and whose type is known; else empty.
  [[nodiscard]] std::string mismatch(const jit::KernelParameter& parameter) const {
    return std::visit([&](const auto& own) { return own.mismatch(*this, parameter); }, kind);
  }

  /// Adds to `key` the members of its kind.
  void digest(cache::KeyBuilder& key) const {
    std::visit([&](const auto& own) { own.digest(key); }, kind);
  }

  /// Empty if a caller passes it as a pointer or as bytes.
  [[nodiscard]] std::optional<PassedNumber> number() const {
    return std::visit(
        [&](const auto& own) -> std::optional<PassedNumber> {
          if constexpr (requires { own.number(*this); }) return own.number(*this);
          return {};
        },
        kind);
  }

  /// The object that the driver must make of its array, when that has these extents; empty if there is none.
  [[nodiscard]] std::optional<jit::ObjectLayout> object(const std::vector<std::uint64_t>& extents) const {
    return std::visit(
        [&](const auto& own) -> std::optional<jit::ObjectLayout> {
          if constexpr (requires { own.object(*this, extents); }) return own.object(*this, extents);
          return {};
        },
        kind);
  }

  // These two are null for any other kind.
  [[nodiscard]] const BufferArgument* buffer() const { return std::get_if<BufferArgument>(&kind); }
  [[nodiscard]] const Field* scalar() const {
    return std::holds_alternative<ScalarArgument>(kind) ? fields.data() : nullptr;
  }

  [[nodiscard]] bool is_buffer() const { return buffer() != nullptr; }
  [[nodiscard]] bool is_symbol() const { return is_buffer() && buffer()->symbol; }
  [[nodiscard]] bool is_optional() const { return is_buffer() && buffer()->optional; }
  /// An optional buffer of the size 0 is null wherever autotune runs the kernel.
  [[nodiscard]] bool is_absent() const { return is_optional() && array->extents[0].constant() == Value(0); }
  [[nodiscard]] bool has_any_size() const { return is_buffer() && buffer()->any_size; }
  [[nodiscard]] bool is_table() const { return array && array->pointers; }
  /// False only for a symbol that the kernel knows by its variable alone.
  [[nodiscard]] bool reaches_kernel() const { return passed || within; }
  [[nodiscard]] Access access() const { return is_buffer() ? buffer()->access : Access::in; }
  [[nodiscard]] bool written() const { return access() != Access::in; }
  [[nodiscard]] bool is_output() const { return written() && access() != Access::scratch; }
};

}  // namespace autotune::tuner
