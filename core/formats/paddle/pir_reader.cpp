// In the file, "#" names an operator or a type after its dialect's number, "%" numbers a value, and
// "I", "O" and "A" list an operator's operands, results and attributes. "D" holds a thing's data.
#include "formats/paddle/pir_reader.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include <nlohmann/json.hpp>

#include <tenon/sdk/operators.hpp>

#include "formats/paddle/pir_table.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

using Json = nlohmann::json;

const std::string& text_of(const Json& json) {
  return json.get_ref<const std::string&>();
}

/// The library would convert any number, however large.
int64_t integer_of(const Json& json) {
  if (!json.is_number_integer() ||
      (json.is_number_unsigned() && json.get<uint64_t>() > INT64_MAX)) {
    throw invalid("the program is damaged: an extent, an id or an attribute is no 64-bit integer");
  }
  return json.get<int64_t>();
}

const Json::array_t& items_of(const Json& json) {
  return json.get_ref<const Json::array_t&>();
}

/// Such as "conv2d" for "1.conv2d" or "pd_op.conv2d".
std::string_view kind_of(const Json& json) {
  const std::string_view full = text_of(json.at("#"));
  return full.substr(full.find('.') + 1);
}

/// The code that ProgramDesc has for the type, or -1 for "undefined".
int64_t type_code(std::string_view name) {
  constexpr auto kCodes =
      std::to_array<std::pair<std::string_view, int>>({{"bool", 0},
                                                       {"int16", 1},
                                                       {"int32", 2},
                                                       {"int64", 3},
                                                       {"float16", 4},
                                                       {"float32", 5},
                                                       {"float64", 6},
                                                       {"uint8", 20},
                                                       {"int8", 21},
                                                       {"bfloat16", 22},
                                                       {"Undefined(ALL_DTYPE)", -1}});
  for (const auto& [known, code] : kCodes) {
    if (known == name) {
      return code;
    }
  }
  throw unsupported("the element type {} is not implemented", name);
}

void add_number(const Json& number, Setting& setting) {
  if (number.is_number_float()) {
    setting.reals.push_back(number.get<double>());
  } else {
    setting.add_integer(number.is_boolean() ? int64_t{number.get<bool>()} : integer_of(number));
  }
}

void add_element(const Json& attribute, Setting& setting) {
  constexpr double kEndless = std::numeric_limits<double>::infinity();
  const std::string_view kind = kind_of(attribute);
  if (attribute.contains("VD")) {
    const std::string& word = text_of(attribute.at("VD"));
    setting.reals.push_back(word == "INF"    ? kEndless
                            : word == "-INF" ? -kEndless
                                             : std::numeric_limits<double>::quiet_NaN());
  } else if (kind == "a_dtype") {
    setting.add_integer(type_code(text_of(attribute.at("D"))));
  } else if (kind == "a_scalar") {
    add_number(attribute.at("D").at(1), setting);
  } else if (kind == "a_intarray") {
    for (const Json& number : items_of(attribute.at("D"))) {
      add_number(number, setting);
    }
  } else if (const Json& data = attribute.at("D"); data.is_string()) {
    setting.text += text_of(data);
  } else if (data.is_primitive()) {
    add_number(data, setting);
  } else {
    setting.text = kind;  // Only a lowering that would read it need refuse it.
  }
}

Setting read_setting(const Json& attribute) {
  Setting setting;
  if (kind_of(attribute) != "a_array") {
    add_element(attribute, setting);
    return setting;
  }
  for (const Json& element : items_of(attribute.at("D"))) {
    add_element(element, setting);
  }
  return setting;
}

void read_settings(const Json& op, const char* key, Operation& operation) {
  for (size_t i = 0; op.contains(key) && i < op.at(key).size(); ++i) {
    const Json& attribute = op.at(key).at(i);
    operation.settings[text_of(attribute.at("N"))] = read_setting(attribute.at("AT"));
  }
}

void rename_settings(std::string_view changes, Operation& operation) {
  while (!changes.empty()) {
    std::string_view change = take_until(changes, ' ');
    if (change.ends_with(":1")) {
      operation.settings[std::string(take_until(change, ':'))].add_integer(1);
    } else if (auto entry = operation.settings.extract(std::string(take_until(change, '=')))) {
      entry.key() = change;
      operation.settings.insert(std::move(entry));
    }
  }
}

Extents extents_of(const Json& value) {
  Setting extents;
  for (const Json& number : items_of(value.at("TT").at("D").at(1))) {
    extents.add_integer(integer_of(number));
  }
  return extents.integers;
}

class PirReader {
 public:
  Program read(const Json& file) && {
    read_block(only_block(file.at("program"), 0), program_.main, 0);
    for (auto& [column, output] : fetched_) {
      program_.outputs.push_back({std::move(output.first)});
      program_.output_variables.push_back(std::move(output.second));
    }
    return std::move(program_);
  }

 private:
  static const Json& only_block(const Json& owner, size_t region) {
    return owner.at("regions").at(region).at("blocks").at(0);
  }

  /// A vector of tensors is a variable for each, so that it needs nothing of the lowerings.
  const Names& define(const Json& value, const char* key = "%") {
    const int64_t id = integer_of(value.at(key));
    Names& names = values_[id] = {};
    const Json& type = value.at("TT");
    const bool is_vector = kind_of(type) == "t_vec";
    for (size_t i = 0; id != 0 && i < (is_vector ? type.at("D").size() : 1); ++i) {
      names.push_back(is_vector ? fmt::format("%{}[{}]", id, i) : fmt::format("%{}", id));
    }
    return names;
  }

  const Names& find(const Json& operand) const {
    const int64_t id = integer_of(operand.at("%"));
    const auto found = values_.find(id);
    if (found == values_.end()) {
      throw invalid("the value %{} is not defined", id);
    }
    return found->second;
  }

  Names operands_of(const Json& op) const {
    Names all;
    for (const Json& operand : items_of(op.at("I"))) {
      const Names& names = find(operand);
      if (all.size() + names.size() > kMaxOperands) {
        throw invalid("an operator has over {} operands", kMaxOperands);
      }
      all.insert(all.end(), names.begin(), names.end());
    }
    return all;
  }

  Names define_all(const Json& values, const char* key = "%") {
    Names all;
    for (const Json& value : items_of(values)) {
      const Names& names = define(value, key);
      all.insert(all.end(), names.begin(), names.end());
    }
    return all;
  }

  void declare_weight(const Json& value, const std::string& name) {
    program_.declared_weights[name] = extents_of(value);
    values_[integer_of(value.at("%"))] = {name};
  }

  void read_port(const Json& op, bool is_input) {
    Operation port;
    read_settings(op, "A", port);
    read_settings(op, "OA", port);
    const std::string& name = port.settings["name"].text;
    if (!is_input) {
      const Extents& column = port.settings["col"].integers;
      const Names fetched = operands_of(op);
      if (column.size() != 1 || fetched.size() != 1) {
        throw invalid("the output \"{}\" is not one tensor with a column", name);
      }
      fetched_.emplace(column[0], std::pair(name, fetched[0]));
      return;
    }
    const Json& value = op.at("O").at(0);
    if (!port.settings["persistable"].is_off()) {
      declare_weight(value, name);
      return;
    }
    const Extents& code = port.settings["dtype"].integers;
    program_.inputs.push_back({name, to_dtype(code.empty() ? -1 : code[0]), extents_of(value)});
    program_.input_variables.push_back(name);
    values_[integer_of(value.at("%"))] = {name};
  }

  /// Each branch ends by assigning what it yields to the results.
  void read_if(const Json& op, Block& block, int depth) {
    Operation operation{"conditional_block"};
    operation.inputs["Cond"] = operands_of(op);
    const Names results = operation.outputs["Out"] = define_all(op.at("O"));
    for (size_t i = 0; i < 2 && !op.at("regions").at(i).at("blocks").empty(); ++i) {
      Block& branch = operation.blocks.emplace_back();
      Names yielded = read_block(only_block(op, i), branch, depth + 1);
      branch.operations.push_back(assignment(std::move(yielded), results));
    }
    block.operations.push_back(std::move(operation));
  }

  /// The condition and the body's arguments become variables, which each iteration writes.
  void read_while(const Json& op, Block& block, int depth) {
    const Names arguments = define_all(only_block(op, 0).at("args"), "#");
    Names state{fmt::format("%condition{}", loops_++)};
    Operation operation{"while"};
    operation.inputs["Condition"] = state;
    state.insert(state.end(), arguments.begin(), arguments.end());
    block.operations.push_back(assignment(operands_of(op), state));
    Block& body = operation.blocks.emplace_back();
    Names yielded = read_block(only_block(op, 0), body, depth + 1);
    body.operations.push_back(assignment(std::move(yielded), state));
    block.operations.push_back(std::move(operation));
    block.operations.push_back(assignment(arguments, define_all(op.at("O"))));
  }

  void read_operation(const Json& op, Block& block) {
    std::string_view name = kind_of(op);
    const bool is_in_place = name.ends_with('_');
    name.remove_suffix(is_in_place ? 1 : 0);
    Translation translation = translation_of(name);
    Operation operation{std::string(translation.type)};
    read_settings(op, "A", operation);
    rename_settings(translation.attributes, operation);
    const auto next_slot = [](std::string_view& list, size_t index) {
      return list.empty() ? std::to_string(index) : std::string(take_until(list, ' '));
    };
    for (size_t i = 0; i < op.at("I").size(); ++i) {
      const std::string slot = next_slot(translation.operands, i);
      if (const Names& names = find(op.at("I").at(i)); !names.empty()) {
        operation.inputs[slot] = names;
      }
    }
    for (size_t i = 0; i < op.at("O").size(); ++i) {
      operation.outputs[next_slot(translation.results, i)] = define(op.at("O").at(i));
    }
    const Names result = operation.output("Out");
    block.operations.push_back(std::move(operation));
    // Later operators may read the changed operand rather than the result.
    if (is_in_place && name != "batch_norm" && name != "rnn" && name != "share_data") {
      block.operations.push_back(
          assignment(result, find(op.at("I").at(name == "assign_out" ? 1 : 0))));
    }
  }

  /// The builtin dialect's operators, which only regroup values. False for any other.
  bool regroup(const Json& op) {
    const std::string& full = text_of(op.at("#"));
    if (!full.starts_with("0.") && !full.starts_with("builtin.")) {
      return false;
    }
    const std::string_view kind = kind_of(op);
    Operation builtin;
    read_settings(op, "A", builtin);
    const Names parts = operands_of(op);
    const auto name_result = [&](size_t result, size_t part) {
      if (part >= parts.size()) {
        throw invalid("a vector of {} tensors has no element {}", parts.size(), part);
      }
      values_[integer_of(op.at("O").at(result).at("%"))] = {parts[part]};
    };
    if (kind == "combine") {
      values_[integer_of(op.at("O").at(0).at("%"))] = parts;
    } else if (kind == "split") {
      for (size_t i = 0; i < op.at("O").size(); ++i) {
        name_result(i, i);
      }
    } else if (const Extents& index = builtin.settings["index"].integers;
               kind == "slice" && index.size() == 1) {
      name_result(0, static_cast<size_t>(index[0]));
    } else if (kind == "parameter") {
      declare_weight(op.at("O").at(0), builtin.settings["parameter_name"].text);
    } else {
      return kind == "shadow_output";
    }
    return true;
  }

  /// Gives what the block yields.
  Names read_block(const Json& source, Block& block, int depth) {
    if (depth > kMaxNesting) {
      throw invalid("its blocks are nested over {} deep", kMaxNesting);
    }
    for (const Json& op : items_of(source.at("ops"))) {
      const std::string_view kind = kind_of(op);
      if (kind == "p" && op.contains("OA") && op.at("OA").at(0) == 0) {
        define(op.at("O"));  // It is not persistable, as an RNN's dropout state is not.
      } else if (kind == "p") {
        declare_weight(op.at("O"), text_of(op.at("A").at(3)));
      } else if (kind == "data" || kind == "feed" || kind == "fetch") {
        read_port(op, kind != "fetch");
      } else if (kind == "yield") {
        return operands_of(op);
      } else if (kind == "if") {
        read_if(op, block, depth);
      } else if (kind == "while") {
        read_while(op, block, depth);
      } else if (!regroup(op)) {
        read_operation(op, block);
      }
    }
    return {};
  }

  static constexpr size_t kMaxOperands = 1 << 16;

  Program program_;
  std::map<int64_t, Names> values_{{0, {}}};  ///< 0 is an absent operand.
  std::multimap<int64_t, std::pair<std::string, std::string>> fetched_;  ///< Name and variable.
  int loops_ = 0;
};

}  // namespace

Program read_pir(std::string_view text) {
  try {
    return PirReader().read(Json::parse(text));
  } catch (const Json::exception& error) {
    throw invalid(
        "it is a truncated or damaged Paddle model ({:.120}); download or export it again",
        error.what());
  }
}

}  // namespace tenon::core::paddle
