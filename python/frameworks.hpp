// What is known of the array types and dtypes of PyTorch, CuPy and NumPy. Each is looked up once.
#pragma once

#include <dlpack/dlpack.h>

#include "objects.hpp"

namespace autotune::python {

/// What is known of one Python type. Its references are never dropped, so no other type can come to have its
/// address.
struct KnownType {
  enum class Family { torch, cupy, numpy_scalar, other };
  PyTypeObject* type = nullptr;
  Family family = Family::other;
  PyObject* current_stream = nullptr;  ///< A Python function that gives a device's current stream.
  const DLPackExchangeAPI* exchange = nullptr;
  bool has_contiguous = false;  ///< It has CuPy's `_c_contiguous`, which is faster than `flags`.
};

KnownType classify(PyTypeObject* type);

/// Takes a dtype of PyTorch or NumPy, or a type string of the array interface. An unknown one gives
/// AUTOTUNE_ANY.
autotune_element element_of(PyObject* dtype);
autotune_element element_of(DLDataType type);

/// The bytes of one element.
inline std::int64_t size_of(unsigned element) {
  static constexpr std::int8_t kSizes[] = {1, 1, 2, 4, 8, 2, 2, 4, 8, 1, 1, 8, 16};
  return kSizes[element % 16];
}

}  // namespace autotune::python
