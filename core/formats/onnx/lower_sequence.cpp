// Sequences and optionals inside a model, which become plain values as it is imported.
#include <algorithm>
#include <array>
#include <utility>

#include "formats/axes.hpp"
#include "formats/body.hpp"
#include "formats/onnx/rules.hpp"
#include "formats/onnx/subgraph.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

/// `slots` is how many positions there are: the length, or one more for an insertion.
int64_t position_in(const Vars& sequence, Var given, int64_t slots) {
  const int64_t index = fixed(given.integer(), "the position in the sequence");
  const int64_t position = index < 0 ? index + std::ssize(sequence) : index;
  if (position < 0 || position >= slots) {
    throw invalid("there is no position {} in a sequence of {}", index, sequence.size());
  }
  return position;
}

Results empty(Call& call) {
  call.allow({"dtype"});
  return Item::of_sequence({});
}

Results construct(Call& call) {
  return Item::of_sequence(call.inputs());
}

Results length(Call& call) {
  const Item& item = call.item(0);
  const Dim count = item.stacked ? item.stacked.extent(0) : std::ssize(item.as_sequence());
  return Var(call.builder(), call.builder().sizes({count}, {}));
}

Results element_at(Call& call) {
  if (const Var stacked = call.item(0).stacked) {
    return stacked.gather(0, call.input(1).scalar());
  }
  const Vars& sequence = call.item(0).as_sequence();
  const Var position = call.input(1);
  const auto is_like_first = [&](Var element) { return element.shape() == sequence[0].shape(); };
  if (!call.builder().constant_of(position.id()) && std::ranges::all_of(sequence, is_like_first)) {
    call.scope().frame().count_nodes(std::ssize(sequence));
    return stack(sequence, 0).gather(0, position.scalar());
  }
  return sequence[static_cast<size_t>(position_in(sequence, position, std::ssize(sequence)))];
}

Results insert(Call& call) {
  if (call.item(0).tail_of != nullptr && !call.has(2)) {
    Item longer = call.item(0);
    longer.sequence->push_back(call.input(1));
    return longer;
  }
  Vars sequence = call.item(0).as_sequence();
  const int64_t end = std::ssize(sequence);
  const int64_t position = call.has(2) ? position_in(sequence, call.input(2), end + 1) : end;
  sequence.insert(sequence.begin() + position, call.input(1));
  return Item::of_sequence(std::move(sequence));
}

Results erase(Call& call) {
  Vars sequence = call.item(0).as_sequence();
  const Var position =
      call.has(1) ? call.input(1) : Var(call.builder(), call.builder().sizes({-1}, {}));
  sequence.erase(sequence.begin() + position_in(sequence, position, std::ssize(sequence)));
  return Item::of_sequence(std::move(sequence));
}

Results split_to_sequence(Call& call) {
  const Var x = call.input(0);
  const int64_t axis = call.integer("axis", 0);
  const bool keeps_axis = call.flag("keepdims", true) || call.has(1);
  if (call.has(1) && call.input(1).rank() > 0) {
    return Item::of_sequence(split_into(x, axis, call.input(1).integers()));
  }
  const Dim chunk = call.has(1) ? call.input(1).integer() : 1;
  if (less(chunk, 1) == 1) {
    throw invalid("cannot split into parts of {}", chunk.to_string());
  }
  const int64_t count = fixed(ceil_div(x.extent(axis), chunk), "the length of the sequence");
  call.scope().frame().count_nodes(count);
  Vars parts = split_into(x, axis, chunks_of(x.extent(axis), chunk, count));
  for (Var& part : parts) {
    part = keeps_axis ? part : part.squeeze(axis);
  }
  return Item::of_sequence(std::move(parts));
}

Results concatenate_sequence(Call& call) {
  const int64_t axis = call.integer("axis");
  if (const Var stacked = call.item(0).stacked) {
    if (call.flag("new_axis")) {
      return stacked.move_axis(0, axis);
    }
    const auto place = static_cast<int64_t>(normalize_axis(axis, stacked.rank() - 1));
    return stacked.move_axis(0, place).merge(place, place + 1);
  }
  const Vars& sequence = call.item(0).as_sequence();
  call.scope().frame().count_nodes(std::ssize(sequence));
  return call.flag("new_axis") ? stack(sequence, axis) : concat(sequence, axis);
}

Results map(Call& call) {
  const GraphProto& graph = call.graph("body");
  const size_t count = call.item(0).as_sequence().size();
  Items inputs;
  for (size_t i = 0; i < call.input_count(); ++i) {
    inputs.push_back(call.item(i));
    if (inputs.back().sequence && inputs.back().as_sequence().size() != count) {
      throw invalid("its sequences differ in length");
    }
  }
  Items outputs(graph.outputs.size(), Item::of_sequence({}));
  for (size_t position = 0; position < count; ++position) {
    Items arguments;
    for (const Item& input : inputs) {
      arguments.emplace_back(input.sequence ? (*input.sequence)[position] : input.as_tensor());
    }
    const Items results = lower_in_place(call, graph, arguments);
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i].sequence->push_back(results[i].as_tensor());
    }
  }
  return outputs;
}

Results optional(Call& call) {
  call.allow({"type"});
  return call.item(0);
}

Results has_element(Call& call) {
  return Var(call.builder(), call.builder().scalar(call.has(0) ? 1 : 0, DType::Bool));
}

Results get_element(Call& call) {
  if (!call.has(0)) {
    throw invalid("the optional is empty");
  }
  return call.item(0);
}

constexpr auto kSequenceRules = std::to_array<Rule>({
    {"ConcatFromSequence", concatenate_sequence},
    {"Optional", optional},
    {"OptionalGetElement", get_element},
    {"OptionalHasElement", has_element},
    {"SequenceAt", element_at},
    {"SequenceConstruct", construct},
    {"SequenceEmpty", empty},
    {"SequenceErase", erase},
    {"SequenceInsert", insert},
    {"SequenceLength", length},
    {"SequenceMap", map},
    {"SplitToSequence", split_to_sequence},
});

}  // namespace

Rules sequence_rules() {
  return kSequenceRules;
}

}  // namespace tenon::core::onnx
