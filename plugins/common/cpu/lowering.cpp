#include "lowering.hpp"

#include <algorithm>
#include <string>

#include <tenon/sdk/epilogue.hpp>

#include "attention.hpp"
#include "conv_shape.hpp"
#include "epilogue.hpp"
#include "int8/lowering.hpp"
#include "matrix_operators.hpp"
#include "vector/function.hpp"
#include "vector/operators.hpp"

namespace tenon::cpu {
namespace {

bool takes_epilogue(Op op) {
  return op == Op::MatMul || op == Op::Conv || op == Op::ConvTranspose;
}

bool is_recurrent(Op op) {
  return op == Op::Rnn || op == Op::Gru || op == Op::Lstm;
}

sdk::Answer supports_convolution(const sdk::Node& node) {
  if (!node.flag("channels_last")) {
    return sdk::decline("convolution is implemented only with the channels last");
  }
  if (node.input(0).rank() > kMaxSpatialAxes + 2) {
    return sdk::decline("convolution is implemented for at most three spatial axes");
  }
  return sdk::accept();
}

/// The last MatMul or convolution of a chain that begins with one, and its epilogue.
Nodes last_stage(Nodes chain) {
  size_t head = chain.size() - 1;
  while (!takes_epilogue(chain[head].op())) {
    --head;
  }
  return chain.subspan(head);
}

bool extends(const Target& target, Nodes chain, const sdk::Node& next) {
  const sdk::Node& head = chain.front();
  if (sdk::has_only_empty_outputs(head)) {
    return false;
  }
  if (int8::heads_step(head)) {
    return int8::extends(chain, next);
  }
  if (next.is_quantized()) {
    return false;
  }
  if (takes_epilogue(head.op())) {
    return next.op() == Op::Conv ? extends_bands(target, chain, next)
                                 : extends_epilogue(last_stage(chain), next);
  }
  return vector::starts_chain(head) && chain.size() <= vector::kMaxChainLength &&
         vector::is_chainable(next) &&
         std::ranges::equal(next.output().shape(), head.output().shape());
}

void lower_conv(sdk::StepBuilder& steps, const Target& target, Nodes chain) {
  const ConvShape shape(chain[0]);
  // A group with a vector of outputs to itself is better off as a matrix product.
  const size_t lanes = with_element_of(
      chain[0].output(), [&]<typename T>() { return target.microkernels_of<T>().lanes; });
  const bool is_depthwise =
      shape.group_channels() == 1 && shape.groups > 1 && shape.group_outputs() < lanes;
  if (last_stage(chain).size() != chain.size()) {
    lower_banded_convs(steps, target, chain);
  } else if (is_depthwise || mixes_in_vectors(target, chain[0])) {
    lower_depthwise_conv(steps, target, chain);
  } else if (prefers_winograd(target, chain[0])) {
    lower_winograd_conv(steps, target, chain);
  } else {
    lower_direct_conv(steps, target, chain);
  }
}

const vector::Kernels& vectors_for(const Target& target, const sdk::Node& node) {
  const bool pools_halves = node.op() == Op::MaxPool && node.output().dtype() == DType::Float16;
  return pools_halves || vector::is_half_function(node) ? *target.half_vectors : *target.vectors;
}

void lower_chain(sdk::StepBuilder& steps, const Target& target, Nodes chain) {
  const sdk::Node& head = chain.front();
  if (int8::heads_step(head)) {
    int8::lower_chain(steps, target, chain);
  } else if (head.op() == Op::Reshape) {
    steps.alias(head);
  } else if (head.op() == Op::MatMul) {
    lower_mat_mul(steps, target, chain);
  } else if (head.op() == Op::Conv) {
    lower_conv(steps, target, chain);
  } else if (head.op() == Op::ConvTranspose) {
    lower_conv_transpose(steps, target, chain);
  } else if (is_recurrent(head.op())) {
    lower_recurrent(steps, target, head);
  } else if (chain.size() > 1) {
    vector::lower_chain(steps, vectors_for(target, head), chain);
  } else {
    vector::lower(steps, vectors_for(target, head), head);
  }
}

}  // namespace

sdk::Answer supports(const sdk::Node& node) {
  const Op op = node.op();
  if (int8::heads_step(node)) {
    const sdk::Answer answer =
        int8::is_convolution(node) ? supports_convolution(node) : sdk::accept();
    return answer ? int8::supports(node) : answer;
  }
  if (op == Op::Reshape && !node.is_quantized()) {
    return sdk::accept();
  }
  if (node.is_quantized() || (!takes_epilogue(op) && !is_recurrent(op) && op != Op::Attention)) {
    return vector::supports(node);
  }
  if (const DType type = node.input(0).dtype(); type != DType::Float32) {
    return sdk::decline(std::string(name_of(op)) + " is implemented for float32, not " +
                        std::string(name_of(type)));
  }
  if (is_recurrent(op)) {
    return supports_recurrent(node);
  }
  return op == Op::MatMul || op == Op::Attention ? sdk::accept() : supports_convolution(node);
}

void lower_partition(sdk::StepBuilder& steps, const Target& target, bool fuse) {
  const AttentionSteps attentions(steps.graph(), fuse);
  const auto joins = [&](Nodes chain, const sdk::Node& next) {
    return !attentions.absorbs(next) && extends(target, chain, next);
  };
  for (const sdk::Chain& chain : sdk::match_chains(steps.graph(), fuse, joins)) {
    if (sdk::has_only_empty_outputs(chain.front()) || attentions.absorbs(chain.front())) {
      continue;
    }
    if (chain.front().op() == Op::Attention) {
      attentions.lower(steps, target, chain.front());
    } else {
      lower_chain(steps, target, chain);
    }
  }
}

}  // namespace tenon::cpu
