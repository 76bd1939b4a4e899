// Softmax, LogSoftmax, LayerNorm and RmsNorm.
#include "along_axis.hpp"
#include "families.hpp"

namespace tenon::cpu::vector {

void lower_softmax(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node) {
  const AroundAxis shape = around_axis(node.input(0).shape(), node.integer("axis"));
  const AlongAxis loop(steps.host(),
                       node.op() == Op::Softmax ? kernels.softmax : kernels.log_softmax, shape,
                       sizeof(float), {shape.length, sizeof(float)}, 0.7);
  const sdk::Slot x = steps.read(node.input(0));
  const sdk::Slot y = steps.write_over(node.output(), node.input(0));
  add_step(steps, node, DType::Float32, kernels.instruction_set, [=](const sdk::Frame& frame) {
    loop.run(frame.host(), frame.data<const void>(x), frame.data<void>(y));
  });
}

void lower_normalize(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node) {
  const sdk::Value input = node.input(0);
  const AroundAxis shape = around_axis(input.shape(), static_cast<int64_t>(input.rank()) - 1);
  const auto kernel = node.op() == Op::LayerNorm ? kernels.layer_norm : kernels.rms_norm;
  const float epsilon = node.real("epsilon");
  const Work work(
      steps.host(), shape.outer,
      0.25 * static_cast<double>(shape.count()) + 20 * static_cast<double>(shape.outer));
  const sdk::Slot x = steps.read(input);
  const sdk::Slot scale = steps.read_optional(node, 1);
  const sdk::Slot bias = steps.read_optional(node, 2);
  // If x is also the scale or the bias, there is one row, and each element is read before it is
  // written.
  const sdk::Slot y = steps.write_over(node.output(), input);
  add_step(steps, node, DType::Float32, kernels.instruction_set, [=](const sdk::Frame& frame) {
    work.run(frame.host(), [&](size_t begin, size_t end, uint32_t /*worker*/) {
      kernel({frame.data<const float>(x) + begin * shape.length, frame.data<const float>(scale),
              frame.data<const float>(bias), frame.data<float>(y) + begin * shape.length,
              end - begin, shape.length, epsilon});
    });
  });
}

}  // namespace tenon::cpu::vector
