#include "memory/device_tensor.hpp"

#include <algorithm>

#include "graph/errors.hpp"
#include "graph/tensor.hpp"

namespace tenon::core {
namespace {

/// An app that collects many results gets the memory of the older ones back as it releases them.
constexpr size_t kMostPooled = 16;
constexpr uint64_t kToleratedWaste = 64 << 10;

uint64_t bytes_of(DType dtype, std::span<const int64_t> extents) {
  return static_cast<uint64_t>(element_count(extents)) * size_of(dtype);
}

}  // namespace

// Drivers refuse a buffer of no bytes.
DeviceTensor::DeviceTensor(const Backend& backend, uint64_t capacity)
    : backend_(backend.shared_from_this()),
      capacity_(round_up(std::max<uint64_t>(capacity, 1), TENON_ALIGNMENT)) {
  if (backend.has_buffers()) {
    buffer_ = backend.create_buffer(capacity_);
  } else {
    host_ = Buffer(capacity_, backend.budget());
  }
}

DeviceTensor::Ref DeviceTensor::upload(const Backend& backend, const tenon_tensor& source) {
  const DType dtype{source.dtype};
  if (!is_known(dtype)) {
    throw invalid("the tensor to upload has the unknown type {}", source.dtype);
  }
  if (source.rank < 0 || (source.rank > 0 && source.shape == nullptr)) {
    throw invalid("the tensor to upload has no shape");
  }
  const std::span extents(source.shape, static_cast<size_t>(source.rank));
  if (bytes_of(dtype, extents) != 0 && source.data == nullptr) {
    throw invalid("the tensor to upload has no data");
  }
  Ref tensor = TensorPool().take(backend, dtype, extents);
  tensor->write(source.data);
  return tensor;
}

void DeviceTensor::retain(const DeviceTensor* tensor) {
  if (tensor != nullptr) {
    ++tensor->references_;
  }
}

void DeviceTensor::release(const DeviceTensor* tensor) {
  if (tensor != nullptr && --tensor->references_ == 0) {
    delete tensor;
  }
}

void DeviceTensor::describe(DType dtype, std::span<const int64_t> extents) {
  extents_.assign(extents.begin(), extents.end());
  bytes_ = bytes_of(dtype, extents);
  description_ = {nullptr, nullptr, extents_.data(), static_cast<int32_t>(extents_.size()),
                  static_cast<tenon_dtype>(dtype)};
}

void DeviceTensor::read(void* destination) const {
  if (!is_on_device()) {
    std::copy_n(host_.data(), bytes_, static_cast<std::byte*>(destination));
  } else if (bytes_ != 0) {
    backend_->read_buffer(buffer_.get(), destination, bytes_);
  }
}

void DeviceTensor::write(const void* source) const {
  if (!is_on_device()) {
    std::copy_n(static_cast<const std::byte*>(source), bytes_, host_.data());
  } else if (bytes_ != 0) {
    backend_->write_buffer(buffer_.get(), source, bytes_);
  }
}

DeviceTensor::Ref TensorPool::take(const Backend& backend, DType dtype,
                                   std::span<const int64_t> extents) {
  const uint64_t bytes = bytes_of(dtype, extents);
  const auto is_free = [&](const DeviceTensor::Ref& tensor) {
    return tensor->references_ == 1 && &tensor->backend() == &backend;
  };
  // The app may keep a small result for long, which must not pin a large buffer.
  const uint64_t most = 4 * bytes + kToleratedWaste;
  auto found = std::ranges::find_if(tensors_, [&](const DeviceTensor::Ref& tensor) {
    return is_free(tensor) && tensor->capacity_ >= bytes && tensor->capacity_ <= most;
  });
  if (found == tensors_.end()) {
    const auto is_outgrown = [&](const DeviceTensor::Ref& tensor) {
      return is_free(tensor) && tensor->capacity_ < bytes;
    };
    // What outgrows its memory, as a decoder's keys do at each token, is likely to do so again.
    uint64_t capacity = bytes;
    if (const auto small = std::ranges::find_if(tensors_, is_outgrown); small != tensors_.end()) {
      capacity = std::max(bytes, (*small)->capacity_ * 3 / 2);
      tensors_.erase(small);
    } else if (tensors_.size() == kMostPooled) {
      tensors_.erase(tensors_.begin());
    }
    DeviceTensor::Ref made(new DeviceTensor(backend, capacity));
    found = tensors_.insert(tensors_.end(), std::move(made));
  }
  const_cast<DeviceTensor&>(**found).describe(dtype, extents);
  return *found;
}

}  // namespace tenon::core
