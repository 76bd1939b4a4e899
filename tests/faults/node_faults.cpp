// The faults that show at one node.
#include <algorithm>
#include <cfenv>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <vector>

#include <unistd.h>

#include <tenon/sdk/half.hpp>
#include <tenon/sdk/step_builder.hpp>

#include "faulty.hpp"

namespace tenon::faulty {
namespace {

using enum Fault;

/// The inner plugin has left its message with the host, but the error replaces it.
void check(tenon_status status) {
  if (status != TENON_OK) {
    throw Error(status, "the inner plugin failed");
  }
}

void round_to_half(std::span<float> numbers) {
  for (float& number : numbers) {
    number = static_cast<float>(Float16(number));
  }
}

/// One node, compiled by the inner plugin.
class Kernel {
 public:
  Kernel(sdk::StepBuilder& steps, Inner inner, const tenon_graph& whole, uint32_t index)
      : run_(inner.table->run) {
    tenon_node node = *whole.nodes[index];
    std::vector<uint32_t> inputs;
    for (const uint32_t input : std::span(node.inputs, node.input_count)) {
      if (input != TENON_NO_VALUE && whole.values[input]->is_constant == 0 &&
          std::ranges::count(inputs, input) == 0) {
        inputs.push_back(input);
        inputs_.push_back(steps.read({whole, input}));
      }
    }
    for (const uint32_t output : std::span(node.outputs, node.output_count)) {
      outputs_.push_back(steps.write({whole, output}));
    }
    const int64_t last_axis = whole.values[node.outputs[0]]->rank - int64_t{1};
    const tenon_attribute axis{"axis", &last_axis, TENON_ATTRIBUTE_INTS, 1};
    if (has(IgnoresAxis) && is_victim({whole, index})) {
      node.attributes = &axis;
    }

    const tenon_node* nodes = &node;
    const tenon_graph graph{
        sizeof graph,      whole.value_count, 1,      static_cast<uint32_t>(inputs.size()),
        node.output_count, whole.values,      &nodes, inputs.data(),
        node.outputs};
    const tenon_partition partition{sizeof partition, 0, &graph};
    auto compiled = make_versioned<tenon_compiled>();
    check(inner.table->compile(&steps.host().table(), inner.backend, &partition, &compiled));
    program_.reset(compiled.program, inner.table->destroy_program);
    workspace_ = steps.scratch(compiled.workspace_bytes);
  }

  /// `first_input` replaces that input, unless it is null.
  void operator()(const sdk::Frame& frame, float* first_input = nullptr) const {
    std::vector<tenon_memory> operands;
    for (const std::vector<sdk::Slot>* slots : {&inputs_, &outputs_}) {
      for (const sdk::Slot slot : *slots) {
        operands.push_back({frame.data<void>(slot), nullptr, 0});
      }
    }
    if (first_input != nullptr && !inputs_.empty()) {
      operands[0].data = first_input;
    }
    const tenon_run run{sizeof run,
                        program_.get(),
                        nullptr,
                        operands.data(),
                        operands.data() + inputs_.size(),
                        {frame.data<void>(workspace_), nullptr, 0}};
    tenon_host unprofiled = frame.host().table();
    unprofiled.profile = nullptr;
    check(run_(&unprofiled, &run));
  }

 private:
  decltype(tenon_plugin::run) run_;
  std::shared_ptr<tenon_program> program_;
  std::vector<sdk::Slot> inputs_;
  std::vector<sdk::Slot> outputs_;
  sdk::Slot workspace_;
};

/// A Softmax or a ReduceSum, with the plugin's fault.
class Victim {
 public:
  Victim(sdk::StepBuilder& steps, const sdk::Node& node, Kernel kernel)
      : kernel_(std::move(kernel)),
        x_(steps.read(node.input(0))),
        y_(steps.read(node.output())),
        sums_(steps.scratch(node.output().bytes())),
        kept_(node.output()),
        count_(node.output().count()),
        width_(node.output().rank() == 0 ? 1 : node.output().shape().back()),
        input_count_(node.input(0).count()),
        shared_(std::make_shared<std::vector<float>>(input_count_ + 1)),
        one_(pack_one(steps.host().table())) {
    if (has(CrashesCompiling)) {
      std::raise(SIGSEGV);
    }
  }

  void operator()(const sdk::Frame& frame) const {
    auto* x = frame.data<float>(x_);
    const std::span y(frame.data<float>(y_), has(KeepsGraph) ? kept_.count() : count_);
    const float before = y.back();
    misbehave();
    if (has(Racy)) {
      std::copy_n(x, input_count_, shared_->data());
    }
    kernel_(frame, has(Racy) ? shared_->data() : nullptr);
    scale(frame, y);
    spoil_values(y, frame.data<float>(sums_));
    if (has(LeavesUnwritten)) {
      y.back() = before;
    }
    spoil_memory(x, y.data());
  }

 private:
  /// Gives every plugin something to pack.
  static const float* pack_one(const tenon_host& host) {
    auto packing = make_versioned<tenon_packing>();
    packing.format = "one";
    packing.bytes = sizeof(float);
    packing.fill = [](void* /*context*/, void* destination) {
      *static_cast<float*>(destination) = 1;
      return tenon_status{TENON_OK};
    };
    tenon_memory packed{};
    const tenon_status status = host.pack(&host, &packing, &packed);
    check(has(IgnoresFailedPack) ? TENON_OK : status);
    return static_cast<const float*>(packed.data);
  }

  static void misbehave() {
    if (has(Aborts)) {
      std::abort();
    }
    while (has(Hangs)) {
      pause();
    }
    if (has(FailsToRun)) {
      throw Error(TENON_FAILED, "the kernel could not be launched");
    }
  }

  /// Multiplies by 1, which one fault has the first index of the loop fetch for the others.
  void scale(const sdk::Frame& frame, std::span<float> y) const {
    float factor = has(NeedsOrder) ? 0 : *one_;
    frame.host().parallel_for(2, [&](size_t half, uint32_t /*worker*/) {
      if (has(NeedsOrder) && half == 0) {
        factor = *one_;
      }
      for (size_t i = half * y.size() / 2; i < (half + 1) * y.size() / 2; ++i) {
        y[i] *= factor;
      }
    });
  }

  void spoil_values(std::span<float> y, float* sums) const {
    for (int64_t i = width_ - 1; has(LastColumn) && i < count_; i += width_) {
      y[i] *= 1.01F;
    }
    if ((has(WrongWhenEmpty) && input_count_ == 0) || (has(WrongWhenLarge) && count_ > 16384)) {
      y.back() += 1;
    }
    if (has(SecretlyHalf)) {
      round_to_half(y);
    }
    for (int64_t i = 0; has(TrustsWorkspace) && i < count_; ++i) {
      y[i] = sums[i] += y[i];
    }
    if (has(ChangesRounding)) {
      std::fesetround(FE_TOWARDZERO);
    }
    if (has(Drifts)) {
      y[0] += 1e-7F * shared_->back()++;
    }
  }

  void spoil_memory(float* x, float* y) const {
    if (has(WritesPastEnd)) {
      y[count_] = 0;
    }
    if (has(WritesBeforeStart)) {
      y[-1] = 0;
    }
    if (has(ReadsPastEnd)) {
      shared_->back() = x[input_count_];
    }
    if (has(ChangesInput)) {
      std::copy_n(y, count_, x);
    }
  }

  Kernel kernel_;
  sdk::Slot x_;
  sdk::Slot y_;
  sdk::Slot sums_;
  sdk::Value kept_;
  int64_t count_;
  int64_t width_;
  int64_t input_count_;
  std::shared_ptr<std::vector<float>> shared_;  ///< Between all runs.
  const float* one_;
};

/// Rounds each float32 result, as a device does that holds them in float16.
sdk::StepBuilder::Run in_half(sdk::StepBuilder& steps, const sdk::Node& node, Kernel kernel) {
  return [kernel = std::move(kernel), y = steps.read(node.output()),
          count = node.output().count()](const sdk::Frame& frame) {
    kernel(frame);
    round_to_half({frame.data<float>(y), static_cast<size_t>(count)});
  };
}

}  // namespace

bool is_victim(const sdk::Node& node) {
  return node.op() == (has(WrongWhenEmpty) ? Op::ReduceSum : Op::Softmax) &&
         node.output().dtype() == DType::Float32 && node.output().count() != 0;
}

sdk::Program compile_nodes(const tenon_host* host, Inner inner, const tenon_graph& graph) {
  sdk::StepBuilder steps{sdk::Host(host), sdk::Graph(graph)};
  for (uint32_t i = 0; i < graph.node_count; ++i) {
    const sdk::Node node(graph, i);
    Kernel kernel(steps, inner, graph, i);
    sdk::StepBuilder::Run run = kernel;
    if (has(HalfOnly) && node.output().dtype() == DType::Float32) {
      run = in_half(steps, node, std::move(kernel));
    } else if (is_victim(node)) {
      run = Victim(steps, node, std::move(kernel));
    }
    const bool is_half = has(HalfOnly) && node.output().dtype() == DType::Float32;
    steps.add("wrapped", is_half ? DType::Float16 : node.output().dtype(), node, std::move(run));
  }
  return std::move(steps).finish();
}

}  // namespace tenon::faulty
