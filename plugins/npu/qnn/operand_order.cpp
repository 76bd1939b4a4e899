#include "operand_order.hpp"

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
  for (onnx::NodeProto& node : graph.nodes) {
    if (node.type == "Add" && tables.contains(node.inputs[1])) {
      // (x + table) * scalar is wrong, and (table + x) * scalar is right.
      std::swap(node.inputs[0], node.inputs[1]);
    }
  }
}

}  // namespace tenon::npu::qnn
