// Kernels compute in one of three wide types, whatever a tensor stores: double, int64_t or
// uint64_t. Readers and writers convert on the way, so a result is rounded (or wrapped) once.
#pragma once

#include <cstdint>

#include <tenon/sdk/dtype.hpp>

namespace tenon::reference {

/// Calls `visit` with a zero of the wide type that holds every value of `dtype`.
template <typename Visit>
auto with_wide_type(DType dtype, const Visit& visit) {
  if (is_float(dtype)) {
    return visit(double{});
  }
  return is_unsigned(dtype) ? visit(uint64_t{}) : visit(int64_t{});
}

/// The unsigned type as wide as `dtype`, through which its elements move with their bits unchanged.
DType bits_of(DType dtype);

/// The least and the greatest finite value of `dtype`, whose wide type is W.
template <typename W>
W lowest_value(DType dtype);
template <typename W>
W highest_value(DType dtype);

/// A tensor's elements, converted to W as Cast does.
template <typename W>
class Reader {
 public:
  Reader(const void* data, DType dtype);

  W operator[](int64_t index) const { return get_(data_, index); }

  /// to[i * to_stride] = (*this)[first + i * stride], for each i below `count`.
  void read(int64_t first, int64_t stride, int64_t count, W* to, int64_t to_stride = 1) const {
    read_(data_, first, stride, count, to, to_stride);
  }

 private:
  const void* data_;
  W (*get_)(const void*, int64_t);
  void (*read_)(const void*, int64_t, int64_t, int64_t, W*, int64_t);
};

/// Stores values of type W in a tensor, converted as Cast does.
template <typename W>
class Writer {
 public:
  Writer(void* data, DType dtype);

  void set(int64_t index, W value) const { write_(data_, index, 1, 1, &value); }

  /// set(first + i * stride, from[i]), for each i below `count`.
  void write(int64_t first, int64_t stride, int64_t count, const W* from) const {
    write_(data_, first, stride, count, from);
  }

 private:
  void* data_;
  void (*write_)(void*, int64_t, int64_t, int64_t, const W*);
};

}  // namespace tenon::reference
