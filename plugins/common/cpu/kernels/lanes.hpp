// What the kernels in this folder share. Each is a template over `Isa`, a struct of vector
// operations that a plugin defines in an unnamed namespace, so that no instance is visible
// to the linker. For the same reason they use nothing from the standard library.
#pragma once

#include <cstddef>

#include "microkernels.hpp"

/// Sums stay in registers only if all that touches them ends up in one function.
#define TENON_INLINE __attribute__((always_inline))

namespace tenon::cpu {

template <typename Isa>
using ElementOf = typename Isa::Element;

/// Hides where a pointer came from. Otherwise g++ works out all the offsets of an unrolled loop
/// beforehand, and spills them.
template <typename Isa, typename T>
TENON_INLINE inline T* unforeseen(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

/// `tall` tiles of `size` rows or pixels, and then `short_count` with one fewer.
struct EvenTiles {
  size_t size;
  size_t tall;
  size_t short_count;
};

/// A small tile waits on the latency of its few sums, so a remainder is spread over all the tiles.
template <typename Isa, size_t Most>
EvenTiles even_tiles(size_t total) {
  const size_t tiles = (total + Most - 1) / Most;
  const size_t size = tiles * Most - total < tiles ? Most : (total + tiles - 1) / tiles;
  const size_t tall = total - tiles * (size - 1);
  return {size, tall, tiles - tall};
}

template <size_t Value>
struct Constant {
  static constexpr size_t kValue = Value;
};

/// Calls body(Constant<i>) for each i below Count.
template <size_t Count, typename Body>
TENON_INLINE inline void for_each_constant(const Body& body) {
  if constexpr (Count > 0) {
    for_each_constant<Count - 1>(body);
    body(Constant<Count - 1>{});
  }
}

/// Calls body(Constant<size>, first, count) for the tall tiles, and then for the short ones.
template <typename Isa, size_t Most, typename Body>
void for_each_run(const EvenTiles& tiles, const Body& body) {
  if constexpr (Most > 1) {
    if (tiles.size < Most) {
      for_each_run<Isa, Most - 1>(tiles, body);
      return;
    }
  }
  body(Constant<Most>{}, 0, tiles.tall);
  if constexpr (Most > 1) {
    if (tiles.short_count != 0) {
      body(Constant<Most - 1>{}, tiles.tall * Most, tiles.short_count);
    }
  }
}

template <typename Isa>
struct AllLanes {
  typename Isa::Vector load(const ElementOf<Isa>* source) const { return Isa::load(source); }
  void store(ElementOf<Isa>* target, typename Isa::Vector value) const {
    Isa::store(target, value);
  }
};

/// Touches only the first few elements: at least one, and fewer than a vector.
template <typename Isa>
struct FirstLanes {
  explicit FirstLanes(size_t count) : mask(Isa::first_lanes(count)) {}

  typename Isa::Vector load(const ElementOf<Isa>* source) const { return Isa::load(source, mask); }
  TENON_INLINE void store(ElementOf<Isa>* target, typename Isa::Vector value) const {
    Isa::store(target, value, mask);
  }

  typename Isa::Mask mask;
};

/// Calls body(offset, lanes) for each vector of `count` elements.
template <typename Isa, typename Body>
TENON_INLINE inline void for_each_vector(size_t count, const Body& body) {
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

  explicit Finisher(const Finish<ElementOf<Isa>>& finish)
      : min_(Isa::broadcast(finish.clamps ? finish.min : -__builtin_inff())),
        max_(Isa::broadcast(finish.clamps ? finish.max : __builtin_inff())),
        addend_(finish.addend) {}

  template <typename Lanes>
  TENON_INLINE void store(ElementOf<Isa>* result, size_t offset, Vector sum,
                          const Lanes& lanes) const {
    if (addend_ != nullptr) {
      sum += lanes.load(addend_ + offset);
    }
    lanes.store(result + offset, Isa::clamp(sum, min_, max_));
  }

  /// For sums whose places are `stride` apart.
  template <size_t Count, typename Lanes>
  TENON_INLINE void store_all(ElementOf<Isa>* result, size_t offset, size_t stride,
                              Vector (&sums)[Count], Lanes lanes) const {
    if (addend_ != nullptr) [[unlikely]] {
      const ElementOf<Isa>* addend = addend_ + offset;
#pragma GCC unroll 16
      for (Vector& sum : sums) {
        sum += lanes.load(addend);
        addend = unforeseen<Isa>(addend + stride);
      }
    }
    result += offset;
#pragma GCC unroll 16
    for (const Vector& sum : sums) {
      lanes.store(result, Isa::clamp(sum, min_, max_));
      result = unforeseen<Isa>(result + stride);
    }
  }

 private:
  Vector min_;
  Vector max_;
  const ElementOf<Isa>* addend_;
};

template <typename Isa, typename Lanes>
typename Isa::Vector load_bias(const Finish<ElementOf<Isa>>& finish, size_t offset, Lanes lanes) {
  return finish.bias != nullptr ? lanes.load(finish.bias + offset) : Isa::broadcast(0);
}

}  // namespace tenon::cpu
