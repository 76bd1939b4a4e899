// Elementwise nodes that a kernel applies to its results before it stores them. They reach it as
// arguments, which it interprets, so one program serves every chain.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "builder.hpp"
#include "operation.hpp"

namespace tenon::gpu {

class Epilogue {
 public:
  /// Whether an epilogue can hold `nodes`, each of which reads the result before it, the first
  /// `running`.
  static bool can_hold(const sdk::Value& running, std::span<const sdk::Node> nodes);

  /// A Family::extends for a head whose float result goes through an epilogue.
  static bool extends(std::span<const sdk::Node> chain, const sdk::Node& next,
                      const Traits& traits);

  /// Reads the nodes' other operands, and makes the slot of the last result, or of `running` if
  /// there is no node. `fits_half` says of `running` what it says for Builder::write.
  Epilogue(Builder& builder, const sdk::Value& running, std::span<const sdk::Node> nodes,
           bool fits_half);

  /// For the nodes after the head of a chain.
  static Epilogue after_head(Builder& builder, std::span<const sdk::Node> chain, bool fits_half) {
    return {builder, chain.front().output(), chain.subspan(1), fits_half};
  }

  /// One that only stores.
  explicit Epilogue(Slot output) : output_(output) {}

  Slot output() const { return output_; }

  /// Adds the kernel's EPILOGUE_PARAMETERS.
  void pass(Dispatch& dispatch) const;

 private:
  std::vector<uint8_t> codes_;
  std::vector<float> constants_;
  Sides sides_;
  Slot output_;
};

}  // namespace tenon::gpu
