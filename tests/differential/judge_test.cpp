// The comparison must accept honest float32 arithmetic and catch what is only a little worse.
#include <algorithm>
#include <array>
#include <cmath>

#include <doctest/doctest.h>

#include <tenon/sdk/backend.hpp>

#include "conform/draft.hpp"
#include "sweep.hpp"

namespace tenon::conform {
namespace {

/// Sums the last axis of a float32 tensor, with the fault that its option names.
class Faulty {
 public:
  static constexpr std::array kOptions{tenon_option{"fault", "none", "What to get wrong"}};
  static constexpr sdk::PluginInfo kInfo{.name = "faulty", .version = "1", .options = kOptions};

  static std::vector<sdk::Device> devices(sdk::Host /*host*/) { return {{"mock"}}; }

  Faulty(sdk::Host /*host*/, const sdk::Config& config) : fault_(config.setting("fault")) {}

  static sdk::Answer supports(const sdk::Node& node) {
    return node.op() == Op::ReduceSum ? sdk::accept() : sdk::decline("it only sums");
  }

  void compile(sdk::StepBuilder& steps, bool /*fuse*/) const {
    const sdk::Node node = steps.graph().node(0);
    const sdk::Slot x = steps.read(node.input(0));
    const sdk::Slot y = steps.write(node.output());
    const int64_t rows = node.output().count();
    const int64_t length = node.input(0).shape().back();
    steps.add("sum", DType::Float32, node, [=, fault = fault_](const sdk::Frame& frame) {
      for (int64_t row = 0; row < rows; ++row) {
        const std::string_view own_fault = row == rows - 1 ? std::string_view(fault) : "none";
        frame.data<float>(y)[row] =
            sum({frame.data<const float>(x) + row * length, size_t(length)}, own_fault);
      }
    });
  }

 private:
  static float sum(std::span<const float> terms, std::string_view fault) {
    float total = fault == "nan" ? std::nanf("") : 0;
    for (const float term : terms.first(terms.size() - (fault == "short" ? 1 : 0))) {
      total += fault == "half" ? static_cast<float>(Float16(term)) : term;
    }
    return total;
  }

  std::string fault_;
};

Judge judge_of_sums(uint64_t seed) {
  Random random(seed);
  Draft draft(reference(), random, false);
  const ValueId x = draft.input(DType::Float32, {40, 300}, Domain::range(-1, 1));
  const ValueId sums = draft.add(Op::ReduceSum, {x}, {attribute::integers("axes", {1})});
  // The logarithm is steep wherever a sum nearly cancels, and Relu has a corner there.
  draft.add(Op::Log, {draft.add(Op::Abs, {sums})});
  draft.add(Op::Relu, {sums});
  return {reference(), std::move(draft).finish("sums, seed " + std::to_string(seed))};
}

Subject faulty(const char* fault) {
  return {{{"backend", "faulty"}, {"faulty.fault", fault}}, sdk::plugin_table<Faulty>};
}

TEST_CASE("a plugin that sums in plain float32 passes, even where its sums cancel") {
  for (uint64_t seed = 0; seed < 50; ++seed) {
    const Verdict verdict = judge_of_sums(seed)(faulty("none"));
    CHECK(verdict.failure == "");
    CHECK(verdict.steps.at(0).backend == "faulty");
  }
}

TEST_CASE(
    "a plugin that is wrong in one element fails, and the failure has the seed and the graph") {
  const Judge judge = judge_of_sums(3);
  for (const char* fault : {"short", "half", "nan"}) {
    CAPTURE(std::string(fault));
    const doctest::String failure = judge(faulty(fault)).failure.c_str();
    CHECK(failure == doctest::Contains("sums, seed 3"));
    CHECK(failure == doctest::Contains("[39, 0]"));
    CHECK(failure == doctest::Contains("ReduceSum"));
  }
}

TEST_CASE("nearly every float32 element of the drawn cases is held to a thousandth of its tensor") {
  // Each output counts once, so that large tensors cannot hide lax small ones.
  double outputs = 0;
  double tight = 0;
  const auto count = [&](const Judge& judge) {
    for (const auto& [tensor, bounds, settle] : judge.expected(0)) {
      if (tensor.dtype() != DType::Float32 || tensor.count() == 0) {
        continue;
      }
      double mean = 0;
      for (int64_t i = 0; i < tensor.count(); ++i) {
        mean += std::abs(tensor.as_double(i)) / static_cast<double>(tensor.count());
      }
      const auto held =
          std::ranges::count_if(bounds, [&](double bound) { return bound <= 1e-3 * mean + 1e-30; });
      tight += static_cast<double>(held) / static_cast<double>(tensor.count());
      outputs += 1;
    }
  };
  for_each_graph(100, count);
  for_each_pattern(3, count);
  CHECK(tight >= 0.97 * outputs);
}

TEST_CASE("what only moves or chooses elements must be equal") {
  const Judge judge(reference(), draw_node(reference(), Op::MaxPool, 1, DType::Float32));
  const Expectation& expected = judge.expected(0).at(0);
  REQUIRE(expected.tensor.count() > 0);
  Tensor actual(DType::Float32, expected.tensor.extents());
  auto* elements = actual.mutable_data<float>();
  std::copy_n(expected.tensor.data<float>(), actual.count(), elements);
  CHECK_FALSE(expected.mismatch(actual));
  CHECK(expected.mismatch(actual.reshaped({actual.count()})));
  elements[0] = std::nextafter(elements[0], 100.0F);
  CHECK(expected.mismatch(actual));
}

}  // namespace
}  // namespace tenon::conform
