#include "graph/tensor.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <type_traits>
#include <utility>

#include "formats/mapped_file.hpp"
#include "graph/dim.hpp"
#include "graph/errors.hpp"
#include "memory/buffer.hpp"

namespace tenon::core {
namespace {

constexpr size_t kLeastDeferredBytes = 16 << 10;

uint64_t next_id() {
  static std::atomic<uint64_t> last{0};
  return ++last;
}

template <typename Source>
Tensor convert(DType dtype, Extents extents, std::span<const Source> values) {
  Tensor tensor(dtype, std::move(extents));
  if (std::cmp_not_equal(values.size(), tensor.count())) {
    throw invalid("{} values cannot fill {}", values.size(), to_string(tensor.extents()));
  }
  visit_dtype(dtype, [&]<typename T>(std::type_identity<T>) {
    using Through = std::conditional_t<std::is_arithmetic_v<T>, T, float>;
    for (size_t i = 0; i < values.size(); ++i) {
      tensor.mutable_data<T>()[i] = T(static_cast<Through>(values[i]));
    }
  });
  return tensor;
}

/// In pieces, so that the source and the copy are never both in memory whole.
void copy_and_release(const SharedBytes& source, void* destination) {
  for (size_t done = 0; done < source.view.size(); done += kHugePageBytes) {
    const std::string_view piece = source.view.substr(done, kHugePageBytes);
    std::ranges::copy(piece, static_cast<char*>(destination) + done);
    release_pages({piece, source.owner});
  }
}

}  // namespace

struct Tensor::Deferred {
  std::function<void(void*)> write;
  std::once_flag keeping;
  Buffer kept;
  std::atomic<bool> is_kept{false};
};

int64_t element_count(std::span<const int64_t> extents) {
  if (extents.size() > TENON_MAX_RANK) {
    throw unsupported("a tensor has {} axes, and the limit is {}", extents.size(), TENON_MAX_RANK);
  }
  int64_t count = 1;
  bool is_empty = false;
  for (const int64_t extent : extents) {
    if (extent < 0) {
      throw invalid("a tensor would have the negative extent {}", extent);
    }
    if (extent == 0) {
      is_empty = true;
    } else if (__builtin_mul_overflow(count, extent, &count) || count > kMaxElements) {
      throw invalid("a tensor of {} is too large; the limit is 2^40 elements", to_string(extents));
    }
  }
  return is_empty ? 0 : count;
}

std::string to_string(std::span<const int64_t> extents) {
  if (extents.empty()) {
    return "a scalar";
  }
  return join(extents, "x",
              [](int64_t extent) { return extent < 0 ? "?" : std::to_string(extent); });
}

Tensor::Tensor(DType dtype, Extents extents)
    : dtype_(dtype), extents_(std::move(extents)), count_(element_count(extents_)), id_(next_id()) {
  allocate();
}

Tensor::Tensor(DType dtype, Extents extents, const void* data, std::shared_ptr<const void> owner)
    : dtype_(dtype),
      extents_(std::move(extents)),
      count_(element_count(extents_)),
      id_(next_id()),
      data_(data),
      owner_(std::move(owner)) {
  if (bytes() >= kHugePageBytes / 8) {
    release();  // Finding it in its file has mapped pages of it.
  }
  if (count_ == 0) {
    allocate();
  } else if (reinterpret_cast<uintptr_t>(data) % size_of(dtype) != 0) {
    const SharedBytes source{{static_cast<const char*>(data), bytes()}, owner_};
    if (bytes() < kLeastDeferredBytes) {
      allocate();
      std::memcpy(mutable_data(), data, bytes());
    } else {
      deferred_ = std::make_shared<Deferred>();
      deferred_->write = [source](void* destination) { copy_and_release(source, destination); };
    }
  }
}

Tensor::Tensor(DType dtype, Extents extents, std::shared_ptr<Deferred> deferred)
    : dtype_(dtype),
      extents_(std::move(extents)),
      count_(element_count(extents_)),
      id_(next_id()),
      deferred_(std::move(deferred)) {}

Tensor Tensor::deferred(DType dtype, Extents extents, std::function<void(void*)> write) {
  Tensor tensor(dtype, std::move(extents), std::make_shared<Deferred>());
  if (tensor.bytes() < kLeastDeferredBytes) {
    tensor.deferred_.reset();
    tensor.allocate();
    write(tensor.mutable_data());
  } else {
    tensor.deferred_->write = std::move(write);
  }
  return tensor;
}

const void* Tensor::keep() const {
  std::call_once(deferred_->keeping, [&] {
    deferred_->kept.reserve(bytes());
    deferred_->write(deferred_->kept.data());
    deferred_->is_kept = true;
  });
  return deferred_->kept.data();
}

bool Tensor::is_deferred() const {
  return deferred_ && !deferred_->is_kept;
}

const void* Tensor::unaligned_data() const {
  return is_deferred() && data_ != nullptr ? data_ : data();
}

void Tensor::copy_to(void* destination) const {
  if (is_deferred()) {
    deferred_->write(destination);
  } else {
    copy_and_release({{data<char>(), bytes()}, deferred_ ? nullptr : owner_}, destination);
  }
}

void Tensor::release() const {
  release_pages({{static_cast<const char*>(data_), data_ != nullptr ? bytes() : 0}, owner_});
}

void Tensor::allocate() {
  auto buffer = std::make_shared<Buffer>(bytes());
  data_ = buffer->data();
  owner_ = std::move(buffer);
}

Tensor Tensor::from_doubles(DType dtype, Extents extents, std::span<const double> values) {
  return convert(dtype, std::move(extents), values);
}

Tensor Tensor::from_integers(DType dtype, Extents extents, std::span<const int64_t> values) {
  return convert(dtype, std::move(extents), values);
}

double Tensor::as_double(int64_t index) const {
  return visit_dtype(dtype_, [&]<typename T>(std::type_identity<T>) -> double {
    using Through = std::conditional_t<std::is_arithmetic_v<T>, double, float>;
    return static_cast<Through>(data<T>()[index]);
  });
}

int64_t Tensor::as_integer(int64_t index) const {
  return read_integer(dtype_, data(), index);
}

Tensor Tensor::reshaped(Extents extents) const {
  if (element_count(extents) != count_) {
    throw invalid("cannot reshape {} to {}", to_string(extents_), to_string(extents));
  }
  Tensor result = *this;
  result.extents_ = std::move(extents);
  return result;
}

int64_t read_integer(DType dtype, const void* data, int64_t index) {
  return visit_dtype(dtype, [&]<typename T>(std::type_identity<T>) -> int64_t {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<int64_t>(static_cast<const T*>(data)[index]);
    } else {
      throw invalid("expected integers, but found {}", name_of(dtype));
    }
  });
}

}  // namespace tenon::core
