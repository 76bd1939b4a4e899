#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <tenon/sdk/dtype.hpp>

namespace tenon::core {

/// A shape that is known.
using Extents = std::vector<int64_t>;

/// Throws for a negative extent, a rank above TENON_MAX_RANK, or extents whose product (leaving out
/// zeros) is above kMaxElements.
int64_t element_count(std::span<const int64_t> extents);

/// "1x3x224x224", with "?" for a negative extent, or "a scalar".
std::string to_string(std::span<const int64_t> extents);

/// Elements that never change once they are filled in. Copies share them.
class Tensor {
 public:
  /// Zeros, to be filled in through mutable_data before the tensor is shared.
  Tensor(DType dtype, Extents extents);

  /// Refers to bytes that `owner` keeps alive. Bytes not aligned to the type are copied instead: if
  /// they are many, only once something needs them aligned.
  Tensor(DType dtype, Extents extents, const void* data, std::shared_ptr<const void> owner);

  /// Large weights are usually read once, to be packed. So they are kept only once `data` has been
  /// called, and until then `write` makes them for each reader.
  static Tensor deferred(DType dtype, Extents extents, std::function<void(void*)> write);

  /// Converts each value to `dtype`, whose range must hold it unless it is a float type.
  static Tensor from_doubles(DType dtype, Extents extents, std::span<const double> values);

  /// Converts each value to `dtype`, wrapping.
  static Tensor from_integers(DType dtype, Extents extents, std::span<const int64_t> values);

  DType dtype() const { return dtype_; }
  const Extents& extents() const { return extents_; }
  int64_t count() const { return count_; }
  size_t bytes() const { return static_cast<size_t>(count_) * size_of(dtype_); }

  /// Names these bytes within the process.
  uint64_t id() const { return id_; }

  template <typename T = void>
  const T* data() const {
    return static_cast<const T*>(deferred_ ? keep() : data_);
  }

  template <typename T = void>
  T* mutable_data() {
    return static_cast<T*>(const_cast<void*>(data_));
  }

  /// Whether `data` would have to make a copy.
  bool is_deferred() const;

  /// Like `data`, at any address.
  const void* unaligned_data() const;

  /// Writes the elements elsewhere, and keeps none of them in memory that it need not.
  void copy_to(void* destination) const;

  /// Says that the elements will not be read for a while; see release_pages.
  void release() const;

  double as_double(int64_t index) const;

  /// For integer and bool tensors. A uint64 above the range of int64 wraps.
  int64_t as_integer(int64_t index) const;

  /// The same bytes, and id, with other extents.
  Tensor reshaped(Extents extents) const;

 private:
  struct Deferred;

  Tensor(DType dtype, Extents extents, std::shared_ptr<Deferred> deferred);
  void allocate();
  const void* keep() const;

  DType dtype_;
  Extents extents_;
  int64_t count_;
  uint64_t id_;
  const void* data_ = nullptr;  ///< Beside `deferred_`, it is null or not aligned.
  std::shared_ptr<const void> owner_;
  std::shared_ptr<Deferred> deferred_;
};

/// Element `index` of an array of integers or bools.
int64_t read_integer(DType dtype, const void* data, int64_t index);

}  // namespace tenon::core
