// What the kernels in this folder share. Each is a template over `Isa`, a struct of vector
// operations that avx2.cpp and avx512.cpp define in an unnamed namespace, so that no instance is
// visible to the linker. For the same reason they use nothing from the standard library.
#pragma once

#include <cstddef>

#include "microkernels.hpp"

namespace tenon::cpu::x86 {

template <typename Isa>
struct AllLanes {
  typename Isa::Vector load(const float* source) const { return Isa::load(source); }
  void store(float* target, typename Isa::Vector value) const { Isa::store(target, value); }
};

/// Touches only the first few floats.
template <typename Isa>
struct FirstLanes {
  explicit FirstLanes(size_t count) : mask(Isa::first_lanes(count)) {}

  typename Isa::Vector load(const float* source) const { return Isa::load(source, mask); }
  void store(float* target, typename Isa::Vector value) const { Isa::store(target, value, mask); }

  typename Isa::Mask mask;
};

/// Calls body(offset, lanes) for each vector of `count` floats.
template <typename Isa, typename Body>
[[gnu::always_inline]] inline void for_each_vector(size_t count, const Body& body) {
  size_t offset = 0;
  for (; offset + Isa::kLanes <= count; offset += Isa::kLanes) {
    body(offset, AllLanes<Isa>{});
  }
  if (offset < count) {
    body(offset, FirstLanes<Isa>(count - offset));
  }
}

/// The addend and the clamp of a Finish, copied so that stores cannot be taken to change them.
template <typename Isa>
class Finisher {
 public:
  using Vector = typename Isa::Vector;

  explicit Finisher(const Finish& finish)
      : min_(Isa::broadcast(finish.clamps ? finish.min : -__builtin_inff())),
        max_(Isa::broadcast(finish.clamps ? finish.max : __builtin_inff())),
        addend_(finish.addend) {}

  template <typename Lanes>
  [[gnu::always_inline]] void store(float* result, size_t offset, Vector sum, Lanes lanes) const {
    if (addend_ != nullptr) {
      sum += lanes.load(addend_ + offset);
    }
    lanes.store(result + offset, Isa::clamp(sum, min_, max_));
  }

 private:
  Vector min_;
  Vector max_;
  const float* addend_;
};

template <typename Isa, typename Lanes>
typename Isa::Vector load_bias(const Finish& finish, size_t offset, Lanes lanes) {
  return finish.bias != nullptr ? lanes.load(finish.bias + offset) : Isa::broadcast(0);
}

}  // namespace tenon::cpu::x86
