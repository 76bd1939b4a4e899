// The elementwise functions that epilogues interpret.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include <tenon/sdk/graph.hpp>

#include "dispatch.hpp"

namespace tenon::gpu {

/// The kernels have the same numbers.
enum Function : uint8_t {
  kRelu = 1,
  kClip,
  kLeakyRelu,
  kSigmoid,
  kHardSigmoid,
  kHardSwish,
  kSilu,
  kGeluErf,
  kGeluTanh,
  kTanh,
  kAbs,
  kNeg,
  kToHalf,
  kToFloat,
  kExp,
  kSqrt,
  kAdd,
  kSub,
  kSubFrom,
  kMax,
  kMin,
  kMul,
  kPRelu,
  kDiv,
  kDivInto,
};

struct Operation {
  Function function;
  std::vector<float> constants = {};
  std::optional<sdk::Value> other = {};
  std::vector<int64_t> map = {};  ///< Empty unless `other` is read from memory.
};

/// {a, b, c, d} such that element i of the result reads element i / a * b + i / c % d of the
/// operand, or zeros if it reads element i. Empty if the broadcast has no such form.
std::vector<int64_t> map_broadcast(const sdk::Value& operand, const sdk::Value& result);

/// The tensors that an epilogue reads beside its running value, in the order of their use.
class Sides {
 public:
  static constexpr size_t kMost = 3;

  /// `map` is from map_broadcast.
  void add(Slot slot, const std::vector<int64_t>& map) { sides_.at(count_++) = {slot, map}; }

  /// Adds the arguments of all kMost, absent ones too.
  void pass(Dispatch& dispatch) const {
    for (const Side& side : sides_) {
      dispatch.read(side.slot).ints(side.map);
    }
  }

 private:
  struct Side {
    Slot slot;
    std::vector<int64_t> map = std::vector<int64_t>(4);
  };

  std::array<Side, kMost> sides_;
  size_t count_ = 0;
};

/// A node's function and the constants among its attributes.
std::optional<Operation> find_function(const sdk::Node& node, bool is_first_operand);

}  // namespace tenon::gpu
