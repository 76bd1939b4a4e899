#include <algorithm>
#include <set>

#include <doctest/doctest.h>

#include "conform/proposal.hpp"
#include "sweep.hpp"

namespace tenon::conform {
namespace {

/// Every alternative that a declaration offers, spelled as `features_of` spells them.
std::set<std::string> alternatives_of(const core::Signature& signature) {
  std::set<std::string> alternatives;
  for (const auto& [name, kind] : signature.attributes) {
    const bool has_choices = kind.find('|') != std::string_view::npos;
    for (auto choices = kind == "bool" ? "0|1" : (has_choices ? kind : ""); !choices.empty();) {
      alternatives.insert(std::string(name) + "=" + std::string(take_until(choices, '|')));
    }
  }
  for (const core::Signature::Operand& input : signature.inputs) {
    alternatives.insert("with " + std::string(input.name));
    if (input.is_optional) {
      alternatives.insert("without " + std::string(input.name));
    }
  }
  return alternatives;
}

std::vector<std::string> features_of(const Node& node) {
  std::vector<std::string> features;
  for (const core::Attribute& value : node.attributes) {
    features.push_back(value.name + "=" +
                       (value.values.empty() ? value.text : value.values[0].to_string()));
  }
  const auto& inputs = core::signature_of(node.op).inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    features.push_back((node.inputs[i] == core::kNoValue ? "without " : "with ") +
                       std::string(inputs[i].name));
  }
  return features;
}

TEST_CASE("every declared operator is drawn with every choice, flag and optional input") {
  for (const OperatorDeclaration& declaration : kOperators) {
    std::set<std::string> missing = alternatives_of(core::signature_of(declaration.op));
    for (uint64_t seed = 0; seed == 0 || (seed < 300 && !missing.empty()); ++seed) {
      const Node node = draw_node(reference(), declaration.op, seed).graph.nodes.at(0);
      CHECK(node.op == declaration.op);
      for (const std::string& feature : features_of(node)) {
        missing.erase(feature);
      }
    }
    for (const std::string& alternative : missing) {
      FAIL_CHECK(std::string(declaration.name), " is never drawn ", alternative);
    }
  }
}

TEST_CASE("every operator is drawn, and runs on reference, with every declared type") {
  const Subject subject{{{"backend", "reference"}, {"strict", "true"}, {"threads", "2"}}};
  for (const OperatorDeclaration& declaration : kOperators) {
    for (const DType dtype : main_dtypes(declaration.op)) {
      const Judge judge(reference(), draw_node(reference(), declaration.op, 0, dtype));
      CHECK(std::ranges::count(judge.drawn().graph.values, dtype, &core::Value::dtype) > 0);
      CHECK(judge(subject).failure == "");
    }
  }
}

TEST_CASE("a seed always gives the same graph and the same data") {
  const Case once = draw_graph(reference(), 7);
  const Case again = draw_graph(reference(), 7);
  CHECK(once.graph.to_string() == again.graph.to_string());
  CHECK(once.graph.to_string() != draw_graph(reference(), 8).graph.to_string());
  const Tensor& input = once.runs.at(0).at(0);
  CHECK_FALSE(
      Expectation{input, std::vector<double>(input.count())}.mismatch(again.runs.at(0).at(0)));
}

TEST_CASE(
    "graphs have empty and scalar values, changing sizes, shared values and several outputs") {
  std::set<std::string> seen;
  const auto note = [&](const char* feature, bool is_there) {
    if (is_there) {
      seen.insert(feature);
    }
  };
  for (uint64_t seed = 0; seed < 100; ++seed) {
    const Case drawn = draw_graph(reference(), seed);
    note("several outputs", drawn.graph.outputs.size() > 1);
    note("many nodes", drawn.graph.nodes.size() >= 8);
    note("shared value", std::ranges::max(core::count_readers(drawn.graph)) > 2);
    note("changing size", drawn.runs.front().at(0).extents() != drawn.runs.back().at(0).extents());
    for (const core::Value& value : drawn.graph.values) {
      note("empty", core::product(value.shape) == 0);
      note("scalar", value.shape.empty());
      note("constant", value.constant.has_value());
      note("symbolic", !core::is_constant(value.shape));
    }
  }
  CHECK(seen.size() == 8);
}

}  // namespace
}  // namespace tenon::conform
