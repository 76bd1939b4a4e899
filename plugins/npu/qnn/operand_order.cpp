#include "operand_order.hpp"

#include <map>
#include <set>
#include <string>
#include <utility>

#include <tenon/sdk/graph.hpp>

namespace tenon::npu::qnn {

void reorder_operands(onnx::GraphProto& graph) {
  std::set<std::string> tables;  // Constants of several elements.
  for (const onnx::Initializer& constant : graph.initializers) {
    if (sdk::product(constant.info.shape) > 1) {
      tables.insert(constant.info.name);
    }
  }
  std::map<std::string, std::string> gates;  // Each HardSigmoid's result, and its operand.
  for (onnx::NodeProto& node : graph.nodes) {
    if (node.type == "HardSigmoid") {
      gates.emplace(node.outputs[0], node.inputs[0]);
    } else if (node.type == "Mul") {
      // x * HardSigmoid(x) becomes a HardSwish that is multiplied by x once more.
      const auto gate = gates.find(node.inputs[1]);
      if (gate != gates.end() && gate->second == node.inputs[0]) {
        std::swap(node.inputs[0], node.inputs[1]);
      }
    } else if (node.type == "Add" && tables.contains(node.inputs[1])) {
      // (x + table) * scalar is wrong, and (table + x) * scalar is right.
      std::swap(node.inputs[0], node.inputs[1]);
    }
  }
}

}  // namespace tenon::npu::qnn
