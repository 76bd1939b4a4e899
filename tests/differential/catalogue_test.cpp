// The quick tier of `tenon conform` must be able to find what it promises to.
#include <algorithm>
#include <set>

#include <doctest/doctest.h>

#include "conform/aims.hpp"
#include "conform/entry_drawing.hpp"
#include "conform/levels.hpp"
#include "conform/quantized.hpp"
#include "sweep.hpp"

namespace tenon::conform {
namespace {

TEST_CASE("each operator's quick cases have odd sizes, no elements, and every attribute at work") {
  size_t checked = 0;
  for (const Entry& entry : catalogue()) {
    if (entry.check != kResultsCheck || entry.source != Entry::Source::Node) {
      continue;
    }
    const Op op = std::ranges::find(kOperators, entry.subject, &OperatorDeclaration::name)->op;
    const std::vector<Aim> aims = aims_of(op);
    if (entry.dtype != name_of(usual_dtype(op)) || entry.index >= aims.size()) {
      continue;
    }
    CHECK(entry.is_quick);
    for_each_seed(entry.subject, 1, [&](uint64_t seed) {
      const Aim& aim = aims[entry.index];
      CHECK_MESSAGE(aim.is_met(reference(), draw_entry(reference(), entry, seed, false)),
                    entry.name, " misses its aim: ", aim.name);
      ++checked;
    });
  }
  CHECK((checked > 400 || is_custom_sweep()));
}

TEST_CASE("quantized products are drawn with each sign, per tensor and per channel") {
  for (const Op op : {Op::Conv, Op::MatMul}) {
    std::set<std::string> seen;
    for (uint64_t seed = 0; seed < 40; ++seed) {
      const core::Quantizations meanings =
          draw_quantized_node(reference(), op, seed).graph.nodes.at(0).quantizations;
      seen.insert("x is " + std::string(name_of(meanings[0]->dtype)));
      seen.insert("weights are " + std::string(name_of(meanings[1]->dtype)));
      seen.insert(meanings[1]->is_uniform() ? "per tensor" : "per channel");
      seen.insert(meanings.back() ? "quantized result" : "float result");
    }
    CHECK(seen.size() == 8);
  }
}

TEST_CASE("a quantized result may be rounded from a fifth of a level away, but not truncated") {
  Case drawn = draw_quantized_node(reference(), Op::AveragePool, 1);
  for (uint64_t seed = 2; drawn.runs[0][0].count() < 500; ++seed) {
    drawn = draw_quantized_node(reference(), Op::AveragePool, seed);
  }
  const Expectation expected = expect(reference(), drawn.graph, drawn.runs[0]).at(0);
  Graph real = drawn.graph;
  const auto meaning = std::exchange(real.nodes[0].quantizations.back(), nullptr);
  const Tensor sums = expect(reference(), real, drawn.runs[0]).at(0).tensor;
  const auto rounded_from = [&](double levels_away) {
    std::vector<double> values(sums.count());
    for (int64_t i = 0; i < sums.count(); ++i) {
      values[i] = sums.as_double(i) + levels_away * meaning->scales[0];
    }
    return to_levels(Tensor::from_doubles(DType::Float32, sums.extents(), values), *meaning);
  };
  CHECK_FALSE(expected.mismatch(rounded_from(0.2)));
  CHECK_FALSE(expected.mismatch(rounded_from(-0.2)));
  CHECK(expected.mismatch(rounded_from(-0.5)));
  CHECK(expected.mismatch(rounded_from(1)));
}

}  // namespace
}  // namespace tenon::conform
