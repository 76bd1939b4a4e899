// Every way of running a graph must agree with running it a node at a time on reference.
#include <algorithm>
#include <array>
#include <set>

#include <doctest/doctest.h>

#include "schedule/lowering.hpp"
#include "sweep.hpp"

namespace tenon::conform {
namespace {

/// Runs every kind of case on each subject, and stops at a case's first failure.
void sweep(const std::vector<Subject>& subjects, const std::function<void(const Step&)>& note) {
  const auto check = [&](const Judge& judge) {
    for (const Subject& subject : subjects) {
      const Verdict verdict = judge(subject);
      std::ranges::for_each(verdict.steps, note);
      CHECK_MESSAGE(verdict.failure.empty(), verdict.failure);
      if (!verdict.failure.empty()) {
        return;
      }
    }
  };
  for_each_node(12, check);
  for_each_graph(300, check);
  for_each_pattern(16, check);
}

#ifdef __aarch64__
const std::string kCpuPlugin = "arm_cpu";
#else
const std::string kCpuPlugin = "x86_cpu";
#endif

/// Those that have float kernels of their own.
std::vector<std::string> instruction_sets_of_this_cpu() {
  std::vector<std::string> sets;
#ifdef __aarch64__
  sets.emplace_back("neon");
#elif defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    sets.emplace_back("avx2");
  }
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    sets.emplace_back("avx512");
  }
#endif
  return sets;
}

TEST_CASE("cpu equals reference, on each instruction set and with one and two threads") {
  const std::vector<std::string> sets = instruction_sets_of_this_cpu();
  if (sets.empty()) {
    MESSAGE("skipped: this CPU has none of the CPU plugin's instruction sets");
    return;
  }
  std::vector<Subject> subjects;
  for (const std::string& set : sets) {
    for (const char* threads : {"1", "2"}) {
      subjects.push_back({{{"backend", "cpu"}, {kCpuPlugin + ".isa", set}, {"threads", threads}}});
    }
  }
  subjects.push_back({{{"backend", "cpu"}, {"disable", "all"}}});

  std::set<std::string> kernels;
  std::set<Op> ops;
  size_t longest_fusion = 0;
  sweep(subjects, [&](const Step& step) {
    if (step.backend == kCpuPlugin) {
      kernels.insert(step.kernel);
      ops.insert(step.ops.begin(), step.ops.end());
      longest_fusion = std::max(longest_fusion, step.ops.size());
    }
  });
  if (std::getenv("TENON_KIND") == nullptr) {
    CHECK_MESSAGE(!kernels.empty(), kCpuPlugin, " never ran");
  }
  if (is_custom_sweep()) {
    return;
  }
  for (const std::string& set : sets) {
    for (const std::string family : {"gemm", "winograd", "depthwise"}) {
      const auto matches = [&](const std::string& kernel) {
        return kernel.find(family) != std::string::npos && kernel.find(set) != std::string::npos;
      };
      CHECK_MESSAGE(std::ranges::any_of(kernels, matches), "no ", family, " kernel ran on ", set);
    }
  }
  for (const Op op :
       {Op::Conv, Op::ConvTranspose, Op::MatMul, Op::Lstm, Op::MaxPool, Op::Softmax, Op::LayerNorm,
        Op::Transpose, Op::Resize, Op::ReduceMean, Op::Gelu, Op::Add}) {
    CHECK_MESSAGE(ops.contains(op), kCpuPlugin, " never ran ", name_of(op));
  }
  CHECK(longest_fusion >= 4);
}

TEST_CASE("passes on equal passes off") {
  std::multiset<Op> with_passes;
  std::multiset<Op> without;
  const auto check = [&](const Judge& judge) {
    for (const bool has_passes : {false, true}) {
      Subject subject{{{"backend", "reference"}, {"strict", "true"}, {"threads", "1"}}};
      if (!has_passes) {
        subject.options.emplace_back("disable", "all");
      }
      const Verdict verdict = judge(subject);
      CHECK_MESSAGE(verdict.failure.empty(), verdict.failure);
      for (const Step& step : verdict.steps) {
        (has_passes ? with_passes : without).insert(step.ops.begin(), step.ops.end());
      }
    }
  };
  for_each_graph(150, check);
  for_each_pattern(10, check);
  if (is_custom_sweep()) {
    return;
  }
  for (const Op op :
       {Op::LayerNorm, Op::RmsNorm, Op::Gelu, Op::Silu, Op::HardSwish, Op::Attention}) {
    CHECK_MESSAGE(with_passes.count(op) > without.count(op), "no pass formed a ", name_of(op));
  }
  for (const Op op : {Op::Mul, Op::Pad, Op::Transpose}) {
    CHECK_MESSAGE(with_passes.count(op) < without.count(op), "no pass removed a ", name_of(op));
  }
}

std::vector<Op> declared_composites() {
  static constexpr auto kMeanings = std::to_array<std::pair<Op, std::string_view>>({
#define TENON_OPERATOR(code, constant, name, rule, types, inputs, outputs, attributes, meaning) \
  {Op::name, meaning},
#include <tenon/operators.def>
#undef TENON_OPERATOR
  });
  std::vector<Op> composites;
  for (const auto& [op, meaning] : kMeanings) {
    if (meaning.ends_with("Composite.")) {
      composites.push_back(op);
    }
  }
  return composites;
}

/// The graph as a plugin that declines every composite would get it.
Graph decomposed(const Graph& graph) {
  std::vector<core::Choice> choices(core::subject_count(graph));
  choices.front().is_decomposed = true;
  Graph parts =
      core::lower(graph, choices, std::array<uint32_t, 1>{TENON_LAYOUT_ANY}, reference()).graph;
  // Lowering is meant for a stage, whose symbols are read elsewhere, so it does not renumber them.
  for (size_t i = 0; i < graph.symbols.size(); ++i) {
    const auto input = std::ranges::find(graph.inputs, graph.symbols[i].value);
    REQUIRE(input != graph.inputs.end());
    parts.symbols[i].value = parts.inputs[static_cast<size_t>(input - graph.inputs.begin())];
  }
  return parts;
}

TEST_CASE("each composite equals its decomposition") {
  const Subject subject{{{"backend", "reference"}, {"disable", "all"}}};
  const std::vector<Op> composites = declared_composites();
  CHECK(composites.size() >= 10);
  for (const Op op : composites) {
    for_each_seed(name_of(op), 30, [&](uint64_t seed) {
      const Judge judge(reference(), draw_node(reference(), op, seed));
      const Graph parts = decomposed(judge.drawn().graph);
      CHECK(std::ranges::count(parts.nodes, op, &Node::op) == 0);
      const Verdict verdict = judge(subject, parts);
      CHECK_MESSAGE(verdict.failure.empty(), verdict.failure);
    });
  }
}

}  // namespace
}  // namespace tenon::conform
