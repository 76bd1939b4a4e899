#include "attention.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "attention_head.hpp"

namespace tenon::cpu {
namespace {

// The operands: the node's inputs, then its result.
constexpr size_t kQuery = 0;
constexpr size_t kKey = 1;
constexpr size_t kValue = 2;
constexpr size_t kMask = 3;
constexpr size_t kKeep = 4;
constexpr size_t kFill = 5;
constexpr size_t kResult = 6;

using PerOperand = std::array<size_t, kResult + 1>;

struct Axis {
  size_t extent;
  PerOperand strides;
};

/// One axis of the result, with the stride that each operand has at its position.
Axis axis_of(const strided::ViewedStep& step, size_t axis) {
  const sdk::Node& node = step.nodes.front();
  const auto stride = [&](const strided::StridedView& view) {
    return static_cast<size_t>(view.strides[axis]);
  };
  const auto dense_stride = [&](size_t input) {
    return node.has_input(input) ? stride(strided::dense_view(node.input(input))) : 0;
  };
  return {static_cast<size_t>(node.output().extent(axis)),
          {stride(step.inputs[kQuery]), stride(step.inputs[kKey]), stride(step.inputs[kValue]),
           dense_stride(kMask), dense_stride(kKeep), 0, stride(step.output)}};
}

/// A step's work as heads that are all alike.
struct Layout {
  explicit Layout(const strided::ViewedStep& step) {
    const sdk::Node& node = step.nodes.front();
    const size_t last = node.output().rank() - 1;
    for (size_t axis = last + 1; axis-- > 0;) {
      if (axis + 1 >= last || node.output().extent(axis) != 1) {
        axes.push_back(axis_of(step, axis));
      }
    }
    const Axis columns = axes[0];
    const Axis rows = axes[1];
    axes.erase(axes.begin(), axes.begin() + 2);

    const auto matrix = [&](size_t operand) {
      // A single column counts as a run of adjacent elements.
      const size_t least = operand == kMask || operand == kKeep ? 0 : 1;
      return MatrixStrides{rows.strides[operand], std::max(columns.strides[operand], least)};
    };
    head = {.queries = rows.extent,
            .keys = static_cast<size_t>(node.input(kKey).extent(last - 1)),
            .depth = static_cast<size_t>(node.input(kKey).extent(last)),
            .width = columns.extent,
            .query = matrix(kQuery),
            .key = matrix(kKey),
            .value = matrix(kValue),
            .mask = matrix(kMask),
            .keep = matrix(kKeep),
            .result = matrix(kResult),
            .scale = node.real("scale"),
            .zero_nans = node.flag("zero_nans")};
    stack_single_queries();
  }

  /// Makes one head of those that have one query each and share their keys and values, as in
  /// decoding with grouped queries.
  void stack_single_queries() {
    const auto shared = std::ranges::find_if(axes, [](const Axis& axis) {
      return axis.strides[kKey] == 0 && axis.strides[kValue] == 0;
    });
    if (head.queries == 1 && shared != axes.end()) {
      head.queries = shared->extent;
      head.query.row = shared->strides[kQuery];
      head.mask.row = shared->strides[kMask];
      head.keep.row = shared->strides[kKeep];
      head.result.row = shared->strides[kResult];
      axes.erase(shared);
    }
  }

  size_t head_count() const {
    size_t count = 1;
    for (const Axis& axis : axes) {
      count *= axis.extent;
    }
    return count;
  }

  HeadShape head{};
  std::vector<Axis> axes;  ///< Those that lead from head to head, the innermost first.
};

class Attention {
 public:
  Attention(sdk::StepBuilder& steps, const Target& target, const strided::ViewedStep& step)
      : layout_(step), kernel_(target, layout_.head) {
    for (const size_t operand : {kQuery, kKey, kValue}) {
      slots_[operand] = steps.read(step.inputs[operand].base);
      offsets_[operand] = static_cast<size_t>(step.inputs[operand].offset);
    }
    for (const size_t operand : {kMask, kKeep, kFill}) {
      slots_[operand] = steps.read_optional(step.nodes.front(), operand);
    }
    slots_[kResult] = steps.write(step.output.base);

    const HeadShape& head = layout_.head;
    const size_t heads = layout_.head_count();
    // However few the queries, reading a key and a value takes as long as a few products with them.
    const double work = static_cast<double>(heads * std::max<size_t>(head.queries, 4)) *
                        static_cast<double>(head.keys * (head.depth + head.width));
    const size_t threads = threads_for(work, target.threads);
    shares_ = Split::at_most(head.queries, kernel_.query_unit(), HeadKernel::kMostQueries);
    // Each share packs the keys and values again, so there are more only to keep all threads busy.
    if (heads * shares_.parts() < 8 * threads) {
      const size_t parts = round_up(shares_.parts(), threads / std::gcd(heads, threads));
      shares_ = Split(head.queries, kernel_.query_unit(), parts);
    }
    tasks_ = Tasks(steps, heads * shares_.parts(), threads, kernel_.scratch_floats());
  }

  std::string kernel() const { return kernel_.name(); }

  void operator()(const sdk::Frame& frame) const {
    tasks_.run(frame, [&](size_t task, float* scratch) {
      const Head head = find_head(frame, task / shares_.parts());
      kernel_.compute(head, shares_[task % shares_.parts()], scratch);
    });
  }

 private:
  Head find_head(const sdk::Frame& frame, size_t index) const {
    static constexpr float kNoMask = 0;
    PerOperand offsets = offsets_;
    for (const Axis& axis : layout_.axes) {
      for (size_t operand = 0; operand < offsets.size(); ++operand) {
        offsets[operand] += index % axis.extent * axis.strides[operand];
      }
      index /= axis.extent;
    }
    const auto first = [&](size_t operand) {
      return frame.data<const float>(slots_[operand]) + offsets[operand];
    };
    const bool selects = slots_[kKeep].index != 0;
    return {.query = first(kQuery),
            .key = first(kKey),
            .value = first(kValue),
            .mask = slots_[kMask].index != 0 ? first(kMask) : &kNoMask,
            .keep = selects ? frame.data<const uint8_t>(slots_[kKeep]) + offsets[kKeep] : nullptr,
            .fill = selects ? *first(kFill) : 0,
            .result = frame.data<float>(slots_[kResult]) + offsets[kResult]};
  }

  Layout layout_;
  HeadKernel kernel_;
  std::array<sdk::Slot, kResult + 1> slots_{};
  PerOperand offsets_{};
  Split shares_;  ///< Of a head's queries.
  Tasks tasks_;
};

void lower_without_keys(sdk::StepBuilder& steps, const strided::ViewedStep& step) {
  const sdk::Slot result = steps.write(step.output.base);
  steps.add("attention_empty_f32", DType::Float32, step.nodes,
            [result, count = step.output.base.count()](const sdk::Frame& frame) {
              std::fill_n(frame.data<float>(result), count, 0.0F);
            });
}

}  // namespace

AttentionSteps::AttentionSteps(sdk::Graph graph, bool fuse) {
  for (uint32_t index = 0; index < graph.node_count(); ++index) {
    const sdk::Node node = graph.node(index);
    if (node.op() == Op::Attention && !sdk::has_only_empty_outputs(node)) {
      if (!absorber_) {
        absorber_.emplace(graph, fuse);
      }
      by_node_.emplace(index, absorber_->absorb(node, kValue + 1));
    }
  }
}

void AttentionSteps::lower(sdk::StepBuilder& steps, const Target& target,
                           const sdk::Node& node) const {
  const strided::ViewedStep& step = by_node_.at(node.index());
  if (node.input(kValue).count() == 0) {
    lower_without_keys(steps, step);
    return;
  }
  Attention attention(steps, target, step);
  std::string kernel = attention.kernel();
  steps.add(std::move(kernel), DType::Float32, step.nodes, std::move(attention));
}

}  // namespace tenon::cpu
