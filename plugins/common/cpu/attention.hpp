// Attention in one step, which also does the splitting and joining of heads around it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include <tenon/sdk/step_builder.hpp>

#include "strided_view.hpp"
#include "target.hpp"

namespace tenon::cpu {

/// A partition's float32 Attention nodes, and the nodes that they absorb.
class AttentionSteps {
 public:
  AttentionSteps(sdk::Graph graph, bool fuse);

  /// Whether `node` is part of an Attention's step, and so needs none of its own.
  bool absorbs(const sdk::Node& node) const { return absorber_ && absorber_->is_absorbed(node); }

  /// Adds the step for an Attention with an element in its result.
  void lower(sdk::StepBuilder& steps, const Target& target, const sdk::Node& node) const;

 private:
  std::optional<strided::ViewAbsorber> absorber_;
  std::map<uint32_t, strided::ViewedStep> by_node_;
};

}  // namespace tenon::cpu
