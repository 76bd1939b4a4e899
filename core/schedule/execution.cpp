#include "schedule/execution.hpp"

#include <algorithm>
#include <bit>

#include "graph/errors.hpp"

namespace tenon::core {
namespace {

void check_extents(const Value& input, const Extents& given) {
  const auto fits = [](const Dim& dim, int64_t extent) {
    return !dim.is_constant() || dim == extent;
  };
  if (!std::ranges::equal(input.shape, given, fits)) {
    throw invalid("\"{}\" is {}, but must be {}", input.name, to_string(given),
                  to_string(fixed_extents(input.shape)));
  }
}

void copy_bytes(const void* source, size_t bytes, std::byte* destination) {
  std::copy_n(static_cast<const std::byte*>(source), bytes, destination);
}

bool holds_any(const Buffer& memory, std::span<const Argument> inputs) {
  return std::ranges::any_of(inputs, [&](const Argument& x) { return memory.contains(x.data); });
}

}  // namespace

Values::Values(const Function& function)
    : graph_(*function.graph),
      slots_(function.slots),
      budget_(function.budget),
      arguments_(graph_.values.size()),
      keepers_(graph_.values.size()),
      buffers_(slots_.count) {
  // A stage's own constants are its programs' affair.
  const auto offer_constant = [&](ValueId id) {
    if (id != kNoValue && graph_.values[id].constant) {
      arguments_[id] = {graph_.values[id].constant->data(), graph_.values[id].constant->extents()};
    }
  };
  std::ranges::for_each(graph_.outputs, offer_constant);
  for (const Stage& stage : function.stages) {
    std::ranges::for_each(stage.inputs, offer_constant);
    for (const ValueId output : stage.outputs) {
      if (std::ranges::count(graph_.outputs, output) != 0) {
        spares_.emplace_back(slots_.of_value[output], Buffer());
      }
    }
  }
}

size_t Values::bytes(ValueId value, std::span<const int64_t> extents) const {
  return static_cast<size_t>(element_count(extents)) * size_of(graph_.values[value].dtype);
}

void Values::begin(std::span<const Argument> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    check_extents(graph_.values[graph_.inputs[i]], inputs[i].extents);
    arguments_[graph_.inputs[i]] = inputs[i];
  }
  for (auto& [slot, spare] : spares_) {
    Buffer& result = buffers_[slot];
    if (holds_any(result, inputs)) {
      result.swap(spare);
    }
  }
}

std::byte* Values::allocate(ValueId value, std::span<const int64_t> extents) {
  Buffer& memory = buffer(value);
  try {
    memory.reserve(bytes(value, extents), budget_);
  } catch (const Error& error) {
    throw in_context(
        fmt::format("\"{}\", which is {}", graph_.values[value].name, to_string(extents)), error);
  }
  arguments_[value].data = memory.data();
  arguments_[value].resident = nullptr;
  arguments_[value].extents.assign(extents.begin(), extents.end());
  return memory.data();
}

void Values::allocate_for(const Backend& writer, ValueId value, std::span<const int64_t> extents) {
  Resident* holder = keepers_[value];
  if (holder == nullptr) {
    allocate(value, extents);
    return;
  }
  holder->renew(writer, graph_.values[value].dtype, extents);
  arguments_[value].point_at(*holder);
  arguments_[value].extents.assign(extents.begin(), extents.end());
}

void Values::assign(ValueId value, const Argument& source) {
  copy_bytes(source.on_host(), bytes(value, source.extents), allocate(value, source.extents));
}

void Values::append_row(ValueId value, int64_t rows, const Argument& row) {
  Extents& extents = arguments_[value].extents;
  if (rows == 0) {
    extents.assign(1, 0);
    extents.insert(extents.end(), row.extents.begin(), row.extents.end());
  } else if (!std::ranges::equal(std::span(extents).subspan(1), row.extents)) {
    throw invalid("a scanned value changes from {} to {}", to_string(std::span(extents).subspan(1)),
                  to_string(row.extents));
  }
  const size_t used = bytes(value, extents);
  ++extents.front();
  Buffer& memory = buffer(value);
  memory.extend(bytes(value, extents), budget_);
  arguments_[value].data = memory.data();
  copy_bytes(row.on_host(), bytes(value, row.extents), memory.data() + used);
}

int64_t Values::read(const Symbol& symbol) const {
  const Argument& source = (*this)[symbol.value];
  if (symbol.kind == Symbol::Kind::Extent) {
    return source.extents[static_cast<size_t>(symbol.index)];
  }
  if (symbol.index >= element_count(source.extents)) {
    throw invalid("\"{}\" has too few elements", graph_.values[symbol.value].name);
  }
  const DType dtype = graph_.values[symbol.value].dtype;
  if (dtype == DType::Float32) {
    return std::bit_cast<int32_t>(static_cast<const float*>(source.on_host())[symbol.index]);
  }
  return read_integer(dtype, source.on_host(), symbol.index);
}

size_t Values::held_bytes(bool counts_outputs) const {
  size_t total = 0;
  for (const Buffer& memory : buffers_) {
    total += memory.size();
  }
  for (const auto& [slot, spare] : spares_) {
    total = counts_outputs ? total + spare.size() : total - buffers_[slot].size();
  }
  return total;
}

void Values::hand_over(std::span<const Argument> inputs, std::vector<Buffer>& taken) {
  for (auto& [slot, spare] : spares_) {
    for (Buffer* memory : {&buffers_[slot], &spare}) {
      if (holds_any(*memory, inputs)) {
        taken.emplace_back().swap(*memory);
      }
    }
  }
}

Execution::Execution(const Function& function) : values_(function) {
  for (const Stage& stage : function.stages) {
    stages_.push_back(stage.planner ? make_plan_runner(stage) : make_control_runner(stage));
  }
}

void Execution::run(std::span<const Argument> inputs, Resources& resources) {
  if (!values_.graph().failure.empty()) {
    throw invalid("{}", values_.graph().failure);
  }
  if (resources.is_cancelled) {
    throw Error(TENON_CANCELLED, "the run was cancelled");
  }
  values_.begin(inputs);
  for (const std::unique_ptr<StageRunner>& stage : stages_) {
    stage->run(values_, resources);
  }
}

size_t Execution::held_bytes(bool counts_outputs) const {
  size_t total = values_.held_bytes(counts_outputs);
  for (const std::unique_ptr<StageRunner>& stage : stages_) {
    total += stage->held_bytes();
  }
  return total;
}

}  // namespace tenon::core
