// The reference plugin: every operator and type, one step a node. Other plugins are judged against
// it, and it takes what they decline.
#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/sdk/backend.hpp>

#include "kernel.hpp"
#include "levels.hpp"

namespace tenon::reference {
namespace {

/// The operators that share a shape rule share a kernel.
struct Family {
  std::string_view shape_rule;
  Kernel (*make)(StepBuilder&, const Node&);
  bool only_moves = false;
};

Kernel along_axis_kernel(StepBuilder& steps, const Node& node) {
  return node.op() == Op::Cumulate ? cumulate_kernel(steps, node) : softmax_kernel(steps, node);
}

constexpr auto kFamilies = std::to_array<Family>({
    {"same", unary_kernel},
    {"broadcast", broadcast_kernel},
    {"bit_cast", bit_cast_kernel, true},
    {"transpose", transpose_kernel, true},
    {"slice", slice_kernel, true},
    {"concat", concat_kernel, true},
    {"pad", pad_kernel, true},
    {"expand", expand_kernel, true},
    {"gather", gather_kernel, true},
    {"gather_elements", gather_kernel, true},
    {"gather_nd", gather_kernel, true},
    {"scatter_elements", scatter_kernel},
    {"scatter_nd", scatter_kernel},
    {"iota", iota_kernel},
    {"random", random_kernel},
    {"reduce", reduce_kernel},
    {"arg_reduce", arg_reduce_kernel},
    {"along_axis", along_axis_kernel},
    {"normalize", normalize_kernel},
    {"mat_mul", mat_mul_kernel},
    {"attention", attention_kernel},
    {"conv", conv_kernel},
    {"conv_transpose", conv_kernel},
    {"det", det_kernel},
    {"dft", dft_kernel},
    {"pool", pool_kernel},
    {"resize", resize_kernel},
    {"grid_sample", grid_sample_kernel},
    {"roi_align", roi_align_kernel},
    {"top_k", top_k_kernel},
    {"non_zero", non_zero_kernel},
    {"non_max_suppression", non_max_suppression_kernel},
    {"unique", unique_kernel},
    {"recurrent", recurrent_kernel},
});

const Family* find_family(Op op) {
  const auto* family =
      std::ranges::find(kFamilies, find_declaration(op)->shape_rule, &Family::shape_rule);
  return family != kFamilies.end() ? family : nullptr;
}

/// The type in which a node's arithmetic really runs.
DType precision_of(const Node& node, const Family& family) {
  const bool takes_its_input_type = node.has_input(0) && node.op() != Op::Dequantize;
  const DType dtype = takes_its_input_type ? node.input(0).dtype() : node.output().dtype();
  if (family.only_moves || node.op() == Op::Where || node.op() == Op::NonMaxSuppression) {
    return node.op() == Op::Where ? node.output().dtype() : dtype;
  }
  return with_wide_type(dtype, []<typename W>(W) { return dtype_of<W>(); });
}

void add_step(StepBuilder& steps, const Node& node) {
  const Family* family = find_family(node.op());
  if (family == nullptr) {
    throw_unimplemented(node);
  }
  std::vector<Operand> inputs(node.input_count());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (node.has_input(i)) {
      inputs[i] = {steps.read(node.input(i)), node.input(i).dtype(), true};
    }
  }
  std::vector<Operand> outputs(node.output_count());
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = {steps.write(node.output(i)), node.output(i).dtype(), true};
  }
  auto run = [inputs, outputs, kernel = family->make(steps, node)](const sdk::Frame& frame) {
    const Call call(frame, inputs, outputs);
    kernel(call);
    if (call.is_cancelled()) {
      throw Error(TENON_CANCELLED, "the run was cancelled");
    }
  };
  steps.add(std::string(name_of(node.op())), precision_of(node, *family), node, std::move(run));
}

class Reference {
 public:
  static constexpr sdk::PluginInfo kInfo{.name = "reference",
                                         .version = TENON_VERSION,
                                         .takes_quantized_nodes = true,
                                         .fetches_weights = true};

  static std::vector<sdk::Device> devices(sdk::Host /*host*/) { return {{"any CPU"}}; }

  Reference(sdk::Host /*host*/, const sdk::Config& /*config*/) {}

  static sdk::Answer supports(const Node& node) {
    if (node.is_quantized() && !is_quantized_product(node)) {
      return sdk::decline("only products are computed in integers");
    }
    if (node.op() == Op::Reshape || find_family(node.op()) != nullptr) {
      return sdk::accept();
    }
    return sdk::decline("the operator is not implemented");
  }

  static void compile(StepBuilder& steps, bool /*fuse*/) {
    for (uint32_t i = 0; i < steps.graph().node_count(); ++i) {
      const Node node = steps.graph().node(i);
      if (sdk::has_only_empty_outputs(node)) {
        continue;
      }
      if (node.op() == Op::Reshape) {
        steps.alias(node);
      } else {
        add_step(steps, node);
      }
    }
  }
};

}  // namespace

void throw_unimplemented(const Node& node) {
  throw Error(TENON_UNSUPPORTED, std::string(name_of(node.op())) + " is not implemented for " +
                                     std::string(name_of(node.output().dtype())));
}

}  // namespace tenon::reference

const tenon_plugin* tenon_plugin_entry() {
  return tenon::sdk::plugin_table<tenon::reference::Reference>();
}
