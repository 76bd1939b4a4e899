// One launch of one kernel, in terms that no driver's API shows in.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/sdk/dtype.hpp>

namespace tenon::gpu {

/// Names a tensor's bytes before their place is known. A default Slot is an absent operand.
struct Slot {
  uint32_t index = 0;
  DType dtype{};  ///< As stored, which is float16 for some float32 values.
  int64_t count = 0;

  explicit operator bool() const { return index != 0; }
};

/// A kernel's source with the constants that it is compiled for. Each distinct pair of `file` and
/// `defines` is a program that the driver must build, so sizes belong in arguments.
struct Kernel {
  std::string file;  ///< Without its extension.
  std::string name;
  std::string defines = {};  ///< NAME=VALUE pairs, each after a space.

  Kernel& define(std::string_view constant, int64_t value);
};

struct Argument {
  enum class Kind : uint8_t { Read, Write, Image, Status, Words, Mode, Operations };

  Kind kind;
  Slot slot = {};
  uint32_t word_count = 0;
  std::array<uint32_t, 8> words = {};
};

/// Work-groups have one axis. Add the arguments in the kernel's order. A kernel writes one slot.
struct Dispatch {
  enum class Shape : uint8_t { Items, Groups, FixedGroups };

  /// At least `count` work-items, in groups of any size. The kernel ignores the extra ones.
  static Dispatch per_item(Kernel kernel, int64_t count, uint32_t group_size = 128);

  /// Groups of `group_size`, a power of two, or of a smaller power of two if the device needs that.
  static Dispatch per_group(Kernel kernel, std::array<int64_t, 3> groups, uint32_t group_size);

  /// Groups of exactly `group_size`. If the device cannot, the step's next candidate is taken.
  static Dispatch fixed(Kernel kernel, std::array<int64_t, 3> groups, uint32_t group_size);

  Dispatch& read(Slot slot);
  Dispatch& write(Slot slot);  ///< The kernel may read it too.
  Dispatch& image(Slot slot);  ///< Floats or halves to be read four at a time.
  Dispatch& status();          ///< Lets the kernel fail the run with its step's `failure`.

  /// Throws if the value does not fit in an int32_t, as `ints` does.
  Dispatch& integer(int64_t value);
  Dispatch& real(float value);

  /// An integer with few values, on which the kernel branches. A plugin may compile it in.
  Dispatch& mode(int64_t value);

  /// The same for the two words of an epilogue, which does nothing if they are zeros.
  Dispatch& operations(std::array<uint32_t, 2> codes);

  /// One vector of 2, 4 or 8.
  Dispatch& ints(const std::vector<int64_t>& values);
  Dispatch& reals(const std::vector<float>& values);

  /// Fits the group's size to what the device allows for this kernel, if the shape permits.
  bool fit(uint32_t group_limit);

  /// Work-items along each axis.
  std::array<size_t, 3> global_size() const;

  Kernel kernel;
  Shape shape = Shape::Items;
  std::array<int64_t, 3> extents{};  ///< In items or in groups.
  uint32_t group_size = 0;
  std::vector<Argument> arguments = {};
};

constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

/// "f32", "i8" and so on, for the names of kernels.
std::string short_name(DType dtype);

}  // namespace tenon::gpu
