// Between NumPy's arrays and Tenon's tensors.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <tenon/tenon.hpp>

namespace tenon::python {

namespace nb = nanobind;

using Array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

/// Borrows the array. NumPy cannot export bfloat16, so that comes as its bits.
TensorView view_of(const Array& array, bool is_bfloat16, const char* name = nullptr);

/// An array on the tensor's own memory, which must be the host's.
nb::object share(const DeviceTensor& tensor);

/// A new array with the tensor's elements.
nb::object read(const DeviceTensor& tensor);

/// A tuple, with None for an extent that is not fixed; None if the rank is not.
nb::object shape_of(const TensorView& tensor);

nb::object numpy_type(DType dtype);

}  // namespace tenon::python
