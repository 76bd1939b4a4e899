#include "arrays.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include <nanobind/stl/string_view.h>

#include "gil.hpp"

namespace tenon::python {
namespace {

struct Pairing {
  DType ours;
  nb::dlpack::dtype theirs;
};

constexpr std::array<Pairing, 13> kPairings{{
    {DType::Float32, nb::dtype<float>()},
    {DType::Float64, nb::dtype<double>()},
    {DType::Float16, {static_cast<uint8_t>(nb::dlpack::dtype_code::Float), 16, 1}},
    {DType::Int8, nb::dtype<int8_t>()},
    {DType::Int16, nb::dtype<int16_t>()},
    {DType::Int32, nb::dtype<int32_t>()},
    {DType::Int64, nb::dtype<int64_t>()},
    {DType::UInt8, nb::dtype<uint8_t>()},
    {DType::UInt16, nb::dtype<uint16_t>()},
    {DType::UInt32, nb::dtype<uint32_t>()},
    {DType::UInt64, nb::dtype<uint64_t>()},
    {DType::Bool, nb::dtype<bool>()},
    {DType::BFloat16, nb::dtype<uint16_t>()},
}};

/// The array keeps `owner`, which keeps the elements.
template <typename Owner>
nb::object wrap(const TensorView& tensor, std::unique_ptr<Owner> owner) {
  const nb::capsule capsule(owner.get(),
                            [](void* unused) noexcept { delete static_cast<Owner*>(unused); });
  [[maybe_unused]] const Owner* const owned_by_capsule = owner.release();
  std::array<size_t, TENON_MAX_RANK> shape{};
  std::ranges::copy(tensor.extents(), shape.begin());
  const auto* const pairing = std::ranges::find(kPairings, tensor.type(), &Pairing::ours);
  nb::object array = nb::ndarray<nb::numpy>(const_cast<void*>(tensor.data), tensor.extents().size(),
                                            shape.data(), capsule, nullptr, pairing->theirs)
                         .cast();
  if (tensor.type() == DType::BFloat16) {
    return array.attr("view")(numpy_type(tensor.type()));
  }
  return array;
}

}  // namespace

TensorView view_of(const Array& array, bool is_bfloat16, const char* name) {
  const auto* const pairing = std::ranges::find_if(
      kPairings, [&](const Pairing& candidate) { return candidate.theirs == array.dtype(); });
  if (pairing == kPairings.end()) {
    throw Error(TENON_UNSUPPORTED, "an array has a type that Tenon lacks");
  }
  return {is_bfloat16 ? DType::BFloat16 : pairing->ours,
          {array.shape_ptr(), array.ndim()},
          array.data(),
          name};
}

nb::object share(const DeviceTensor& tensor) {
  return wrap(tensor.view(), std::make_unique<DeviceTensor>(tensor));
}

nb::object read(const DeviceTensor& tensor) {
  TensorView view = tensor.description();
  auto bytes = std::make_unique<std::vector<std::byte>>(std::max<size_t>(view.bytes(), 1));
  view.data = bytes->data();
  without_gil([&] { tensor.read({bytes->data(), view.bytes()}); });
  return wrap(view, std::move(bytes));
}

nb::object shape_of(const TensorView& tensor) {
  if (tensor.rank < 0) {
    return nb::none();
  }
  nb::list shape;
  for (const int64_t extent : tensor.extents()) {
    shape.append(extent < 0 ? nb::none() : nb::cast(extent));
  }
  return nb::tuple(shape);
}

nb::object numpy_type(DType dtype) {
  if (dtype == DType::BFloat16) {
    nb::module_::import_("ml_dtypes");  // It teaches NumPy the name.
  }
  return nb::module_::import_("numpy").attr("dtype")(name_of(dtype));
}

}  // namespace tenon::python
