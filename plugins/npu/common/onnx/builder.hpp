// Collects the ONNX nodes for one of Tenon's nodes after another.
//
// A rule sees only real numbers: the builder dequantizes what a node reads and quantizes what it
// writes. Each read has a DequantizeLinear of its own, as the vendors' matchers require.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/sdk/graph.hpp>

#include "dialect.hpp"
#include "levels.hpp"
#include "proto.hpp"

namespace tenon::npu::onnx {

/// Of an ONNX tensor.
using Name = std::string;

inline constexpr std::string_view kNodePrefix = "tenon_n";

/// Declines the node that is being written.
[[noreturn]] void refuse(const std::string& reason);

inline void require(bool holds, const char* reason) {
  if (!holds) {
    refuse(reason);
  }
}

class Builder {
 public:
  Builder(std::span<const sdk::Node> nodes, const Dialect& dialect)
      : meanings_(nodes), dialect_(dialect) {}

  const Dialect& dialect() const { return dialect_; }

  /// Makes `node` the one whose operands are meant, and after which new tensors are named.
  /// `reader` is the only node that reads its result, if there is one.
  void begin(const sdk::Node& node, const std::optional<sdk::Node>& reader = std::nullopt);

  /// The levels to which the node's result is rounded before anything reads it, if any.
  std::optional<Meaning> rounding() const;

  /// The real numbers of an input; empty if it is absent.
  Name input(size_t i);
  /// What they were dequantized by.
  std::optional<Meaning> meaning_of_input(size_t i) const;
  /// The real numbers that `value` stands for, given its meaning or none.
  Name read(const sdk::Value& value, const std::optional<Meaning>& meaning);
  /// The same for a constant, with another shape.
  Name read_as(const sdk::Value& constant, Integers shape, const std::optional<Meaning>& meaning);

  /// Makes `reals` a result of the node.
  void output(const Name& reals, size_t i = 0);
  /// Notes where a value that has been written is.
  void bind(const sdk::Value& value, const Name& name) { names_[value.index()] = name; }
  /// Where a value is as it is stored. One that nothing has written becomes an input.
  Name stored(const sdk::Value& value);

  /// Adds a node and returns its result.
  Name add(std::string_view type, std::vector<Name> inputs, std::vector<Attribute> attributes = {});
  /// Gives the node that was added last another result.
  Name add_result();
  Name reshape(const Name& x, std::span<const int64_t> shape);

  Name quantize(const Name& reals, const Meaning& meaning);
  Name dequantize(const Name& levels, const Meaning& meaning);
  /// Both, so that the nodes before and after it can each run on integers. Without a meaning, none.
  Name round_trip(const Name& reals, const std::optional<Meaning>& meaning);

  Name constant(DType dtype, Integers shape, std::span<const double> elements);
  Name scalar(DType dtype, double element) { return constant(dtype, {}, {&element, 1}); }
  Name integers(std::span<const int64_t> elements);

  GraphProto& graph() { return graph_; }
  /// The values that are the graph's inputs, in their order.
  const std::vector<uint32_t>& input_values() const { return input_values_; }

 private:
  Name fresh_name();
  Name borrow(const sdk::Value& constant, Integers shape);
  Name convert(std::string_view type, const Name& x, const Meaning& meaning);

  Meanings meanings_;
  Dialect dialect_;
  GraphProto graph_;
  std::map<uint32_t, Name> names_;  ///< By value.
  std::vector<uint32_t> input_values_;
  std::optional<sdk::Node> node_;
  std::optional<sdk::Node> reader_;
  uint32_t names_in_node_ = 0;
};

}  // namespace tenon::npu::onnx
