// The field numbers are those of Paddle's framework.proto.
#include "formats/paddle/desc_reader.hpp"

#include <algorithm>
#include <utility>

#include "formats/wire.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

constexpr int64_t kDenseTensor = 7;
constexpr int64_t kTensorArray = 13;

struct Variable {
  std::string name;
  int64_t kind = -1;
  TensorDesc tensor;
  bool is_persistable = false;
};

/// The last occurrence of a field that holds a message or text.
std::string_view field_of(std::string_view message, uint32_t number) {
  std::string_view found;
  for (Fields fields(message); fields.next();) {
    if (fields.number() == number) {
      found = fields.bytes();
    }
  }
  return found;
}

Variable read_variable(std::string_view bytes) {
  Variable variable{std::string(field_of(bytes, 1))};
  for (Fields fields(bytes); fields.next();) {
    if (fields.number() == 3) {
      variable.is_persistable = fields.integer() != 0;
    }
  }
  for (Fields type(field_of(bytes, 2)); type.next();) {
    if (type.number() == 1) {
      variable.kind = type.integer();
    } else if (type.number() == 3) {
      variable.tensor = read_tensor_desc(field_of(type.bytes(), 1));
    }
  }
  return variable;
}

void read_slot(std::string_view bytes, Slots& slots) {
  Names variables;
  for (Fields fields(bytes); fields.next();) {
    if (fields.number() == 2) {
      variables.emplace_back(fields.bytes());
    }
  }
  std::erase(variables, "@EMPTY@");
  if (!variables.empty()) {
    slots[std::string(field_of(bytes, 1))] = std::move(variables);
  }
}

void read_scalar(std::string_view bytes, Setting& setting) {
  for (Fields fields(bytes); fields.next();) {
    if (fields.number() == 2 || fields.number() == 3) {
      setting.add_integer(fields.integer());
    } else if (fields.number() == 4) {
      fields.append_to(setting.reals);
    } else if (fields.number() == 5) {
      throw unsupported("complex numbers are not implemented");
    }
  }
}

void read_attribute(std::string_view bytes, Operation& operation) {
  const std::string name(field_of(bytes, 1));
  if (name == "op_callstack") {
    return;  // Most of the file is Python's tracebacks.
  }
  Setting setting;
  Extents integers;
  std::vector<float> floats;
  for (Fields fields(bytes); fields.next();) {
    const uint32_t number = fields.number();
    if (number == 3 || number == 6 || (number >= 10 && number <= 15)) {
      fields.append_to(integers);
    } else if (number == 4 || number == 7) {
      fields.append_to(floats);
    } else if (number == 5 || number == 8) {
      setting.text += fields.bytes();
    } else if (number == 16 || number == 19) {
      fields.append_to(setting.reals);
    } else if (number == 17 || number == 18) {
      operation.inputs[name].emplace_back(fields.bytes());
    } else if (number == 20 || number == 21) {
      read_scalar(fields.bytes(), setting);
    }
  }
  for (const int64_t value : integers) {
    setting.add_integer(value);
  }
  setting.reals.insert(setting.reals.end(), floats.begin(), floats.end());
  operation.settings[name] = std::move(setting);
}

Operation read_operation(std::string_view bytes) {
  Operation operation{std::string(field_of(bytes, 3))};
  for (Fields fields(bytes); fields.next();) {
    if (fields.number() == 1 || fields.number() == 2) {
      Slots& slots = fields.number() == 1 ? operation.inputs : operation.outputs;
      read_slot(fields.bytes(), slots);
    } else if (fields.number() == 4) {
      read_attribute(fields.bytes(), operation);
    }
  }
  const Names& results = operation.output(operation.main_slot());
  operation.name = results.empty() ? "" : results.front();
  return operation;
}

int64_t integer_of(const Operation& operation, std::string_view name) {
  const auto found = operation.settings.find(name);
  if (found == operation.settings.end() || found->second.integers.size() != 1) {
    throw invalid("a {} operator lacks its attribute \"{}\"", operation.type, name);
  }
  return found->second.integers.front();
}

class DescReader {
 public:
  explicit DescReader(std::string_view bytes) {
    for (Fields fields(bytes); fields.next();) {
      if (fields.number() == 1) {
        unread_blocks_.emplace_back(fields.bytes());
      }
    }
  }

  Program read() && {
    program_.main = read_block(0, 0);
    take_ports("feed", program_.inputs, program_.input_variables);
    take_ports("fetch", program_.outputs, program_.output_variables);
    return std::move(program_);
  }

 private:
  void declare(Variable variable, Block& block) {
    if (variable.kind == kTensorArray) {
      block.arrays.push_back(variable.name);
    }
    if (variable.kind != kDenseTensor) {
      return;
    }
    if (variable.is_persistable) {
      program_.declared_weights.emplace(variable.name, variable.tensor.extents);
    }
    if (variable.tensor.extents == Extents{1}) {
      program_.lists_of_one.insert(variable.name);
    }
    tensors_.emplace(std::move(variable.name), std::move(variable.tensor));
  }

  Block read_block(int64_t index, int depth) {
    if (index < 0 || index >= std::ssize(unread_blocks_) || depth > kMaxNesting) {
      throw invalid("block {} does not exist, or is nested over {} deep", index, kMaxNesting);
    }
    const auto bytes = std::exchange(unread_blocks_[static_cast<size_t>(index)], std::nullopt);
    if (!bytes) {
      throw invalid("block {} belongs to several operators", index);
    }
    Block block;
    for (Fields fields(*bytes); fields.next();) {
      if (fields.number() == 3) {
        declare(read_variable(fields.bytes()), block);
      } else if (fields.number() == 4) {
        block.operations.push_back(read_operation(fields.bytes()));
      }
    }
    for (Operation& operation : block.operations) {
      if (operation.settings.contains("sub_block")) {
        operation.blocks.push_back(read_block(integer_of(operation, "sub_block"), depth + 1));
        operation.settings.erase("sub_block");
      }
    }
    return block;
  }

  /// Replaces the feed or the fetch operators with ports, in the order of their columns.
  void take_ports(std::string_view type, std::vector<Port>& ports, Names& variables) {
    const auto is_port = [&](const Operation& operation) { return operation.type == type; };
    const bool is_input = type == "feed";
    std::multimap<int64_t, std::string> columns;
    for (const Operation& operation : program_.main.operations) {
      if (is_port(operation)) {
        for (const std::string& name : is_input ? operation.output("Out") : operation.input("X")) {
          columns.emplace(integer_of(operation, "col"), name);
        }
      }
    }
    std::erase_if(program_.main.operations, is_port);
    for (const auto& [column, name] : columns) {
      variables.push_back(name);
      Port& port = ports.emplace_back(Port{name});
      const auto found = tensors_.find(name);
      if (is_input && found == tensors_.end()) {
        throw invalid("the input \"{}\" is not declared as a tensor", name);
      }
      if (is_input) {
        port.dtype = to_dtype(found->second.type_code);
        port.extents = found->second.extents;
      }
    }
  }

  std::vector<std::optional<std::string_view>> unread_blocks_;
  std::map<std::string, TensorDesc> tensors_;
  Program program_;
};

}  // namespace

TensorDesc read_tensor_desc(std::string_view bytes) {
  TensorDesc desc;
  for (Fields fields(bytes); fields.next();) {
    if (fields.number() == 1) {
      desc.type_code = fields.integer();
    } else if (fields.number() == 2) {
      fields.append_to(desc.extents);
    }
  }
  return desc;
}

Program read_program_desc(std::string_view bytes) {
  try {
    return DescReader(bytes).read();
  } catch (const protozero::exception&) {
    throw invalid("it is a truncated or damaged Paddle model; download or export it again");
  }
}

}  // namespace tenon::core::paddle
