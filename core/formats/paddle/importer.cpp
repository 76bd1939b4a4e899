#include "formats/paddle/importer.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "formats/paddle/rules.hpp"
#include "formats/paddle/unfreezing.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

struct Census {
  void take(Block& block) {
    for (Operation& operation : block.operations) {
      if (find_lowering(operation.type) == nullptr) {
        ++missing[operation.type];
      }
      if (operation.name.empty()) {
        operation.name = fmt::format("{}_{}", operation.type, counts[operation.type]++);
      }
      while (!names.insert(operation.name).second) {
        operation.name += fmt::format("_{}", names.size());
      }
      for (Block& inner : operation.blocks) {
        take(inner);
      }
    }
  }

  std::map<std::string, int> missing;
  std::map<std::string, int> counts;
  NameSet names;
};

void check_inputs(std::vector<Port>& inputs) {
  NameSet names;
  for (Port& input : inputs) {
    if (input.name.empty() || !names.insert(input.name).second) {
      throw invalid("the input name \"{}\" is empty or is used twice", input.name);
    }
    Extents least = input.extents.value_or(Extents());
    for (size_t i = 0; input.extents && i < least.size(); ++i) {
      (*input.extents)[i] = std::max<int64_t>(least[i], -1);
      least[i] = std::max<int64_t>(least[i], 1);
    }
    element_count(least);
    input.takes_other_extents = true;
  }
}

Graph import_graph(const Program& program, Tensors& weights, Evaluator& evaluator,
                   std::span<const Extents> extents) {
  if (extents.size() != program.inputs.size()) {
    throw invalid("the model has {} inputs, not {}", program.inputs.size(), extents.size());
  }
  Builder builder(&evaluator);
  Frame frame{program, weights};
  Scope scope(frame, builder);
  for (size_t i = 0; i < extents.size(); ++i) {
    const Port& input = program.inputs[i];
    const DType dtype = input.dtype.value_or(DType::Float32);
    scope.define(program.input_variables[i],
                 Var(builder, builder.input(input.name, dtype, extents[i])));
  }
  scope.lower(program.main);
  for (size_t i = 0; i < program.outputs.size(); ++i) {
    try {
      builder.output(scope.find(program.output_variables[i]).as_tensor().id());
    } catch (const Error& error) {
      throw in_context(fmt::format("output \"{}\"", program.outputs[i].name), error);
    }
  }
  return std::move(builder).finish();
}

}  // namespace

void prepare(Program& program) {
  if (program.outputs.empty()) {
    throw invalid(
        "it fetches no outputs, so it is no inference model; export it with "
        "paddle.jit.save or paddle.static.save_inference_model");
  }
  check_inputs(program.inputs);
  unfreeze(program.main, program);
  Census census;
  census.take(program.main);
  if (!census.missing.empty()) {
    throw unsupported("it uses Paddle operators that are not implemented: {}",
                      join(census.missing, ", ", [](const auto& entry) {
                        return fmt::format("{} ({})", entry.first, entry.second);
                      }));
  }
}

Source make_source(Program program) {
  Source source{program.inputs, program.outputs};
  // Most models are imported once, and copies of weights that the passes replace should then go.
  source.import = [shared = std::make_shared<const Program>(std::move(program)),
                   weights = Tensors(), is_first = true](Evaluator& evaluator,
                                                         std::span<const Extents> extents) mutable {
    Tensors unshared;
    return import_graph(*shared, std::exchange(is_first, false) ? unshared : weights, evaluator,
                        extents);
  };
  return source;
}

}  // namespace tenon::core::paddle
