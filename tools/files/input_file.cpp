#include "tools/files/input_file.hpp"

#include <memory>
#include <utility>

#include "tools/failure.hpp"
#include "tools/files/file_content.hpp"
#include "tools/files/npy.hpp"

namespace tenon::tools {
namespace {

/// A TensorProto has no signature, so it is what remains.
Tensor read_tensor_proto(const std::string& path) {
  const tenon_tensor* loaded = nullptr;
  const std::unique_ptr<tenon_error, void (*)(tenon_error*)> error(
      tenon_tensor_load_onnx(path.c_str(), &loaded), tenon_error_destroy);
  if (error && path.ends_with(".pb")) {
    fail("{}", tenon_error_message(error.get()));
  }
  if (error) {
    fail("it is not a .npy array, an ONNX TensorProto, a PNG or a JPEG; save it as one of those");
  }
  const std::unique_ptr<const tenon_tensor, void (*)(const tenon_tensor*)> owner(
      loaded, tenon_tensor_destroy);
  return Tensor(*loaded);
}

InputFile from_array(Tensor tensor, DType dtype) {
  const DType stored = tensor.view().type();
  if (stored == dtype) {
    return {std::move(tensor), {}};
  }
  return {convert_safely(tensor.view(), dtype),
          {fmt::format("converted from {}", name_of(stored))}};
}

InputFile from_picture(Picture picture, DType dtype, const Shape& shape,
                       const PictureOptions& options) {
  const std::string original =
      fmt::format("a {}x{} {}{} picture", picture.size.width, picture.size.height,
                  picture.white > 255 ? "16-bit " : "", picture.channels == 1 ? "grey" : "colour");
  PictureInput input = picture_to_input(std::move(picture), dtype, shape, options);
  input.treatment.insert(input.treatment.begin(), original);
  return {std::move(input.tensor), std::move(input.treatment)};
}

}  // namespace

InputFile read_input_file(const std::string& path, DType dtype, const std::optional<Shape>& shape,
                          const PictureOptions& options) {
  const std::string content = read_file(path);
  if (is_npy(content)) {
    return from_array(parse_npy(content), dtype);
  }
  if (is_png(content) || is_jpeg(content)) {
    return from_picture(is_png(content) ? decode_png(content) : decode_jpeg(content), dtype,
                        shape.value_or(Shape(4, -1)), options);
  }
  refuse_mistaken_content(content);
  return from_array(read_tensor_proto(path), dtype);
}

}  // namespace tenon::tools
