#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/mapped_file.hpp"
#include "formats/onnx/proto.hpp"

namespace tenon::core::onnx {

/// Reads the tensors of one file, mapping each file of external data once.
class TensorReader {
 public:
  TensorReader(SharedBytes file, std::vector<std::string> folders)
      : file_(std::move(file)), folders_(std::move(folders)) {}

  /// `message` lies within the file.
  TensorProto read(std::string_view message);
  TensorProto read_sparse(std::string_view message);

 private:
  struct Stored;

  Tensor decode(Stored& stored);
  SharedBytes external_bytes(const Stored& stored, size_t size);
  const SharedBytes& external_file(std::string_view location);

  SharedBytes file_;
  std::vector<std::string> folders_;
  std::map<std::string_view, SharedBytes> external_files_;
};

}  // namespace tenon::core::onnx
