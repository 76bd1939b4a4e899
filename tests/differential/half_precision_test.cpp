// With the precision fp16, results may have float16's errors, and no others.
#include <algorithm>
#include <set>

#include <doctest/doctest.h>

#include "loader/cpu.hpp"
#include "sweep.hpp"

namespace tenon::conform {
namespace {

TEST_CASE("cpu in float16 arithmetic equals reference to within float16's rounding") {
  if ((core::this_cpu().features & TENON_CPU_NEON_FP16) == 0) {
    MESSAGE("skipped: this CPU has no fp16 arithmetic");
    return;
  }
  std::set<Op> ops;
  const auto check = [&](Case drawn) {
    const Judge judge(reference(), std::move(drawn), DType::Float16);
    for (const bool fuses : {true, false}) {
      Subject subject{{{"backend", "cpu"}, {"precision", "fp16"}, {"threads", fuses ? "2" : "1"}}};
      if (!fuses) {
        subject.options.emplace_back("disable", "all");
      }
      const Verdict verdict = judge(subject);
      CHECK_MESSAGE(verdict.failure.empty(), verdict.failure);
      for (const Step& step : verdict.steps) {
        if (step.kernel.find("gemm_f16") != std::string::npos) {
          ops.insert(step.ops.begin(), step.ops.end());
        }
      }
    }
  };
  for (const Op op : {Op::Conv, Op::MatMul}) {
    for_each_seed(name_of(op), 20, [&](uint64_t seed) { check(draw_node(reference(), op, seed)); });
  }
  for_each_seed("graph", 20, [&](uint64_t seed) { check(draw_graph(reference(), seed)); });
  for (const std::string_view name : pattern_names()) {
    for_each_seed(name, 5, [&](uint64_t seed) { check(draw_pattern(reference(), name, seed)); });
  }
  for (const Op op : {Op::Conv, Op::MatMul}) {
    CHECK_MESSAGE((is_custom_sweep() || ops.contains(op)), name_of(op), " never ran in float16");
  }
  CHECK_MESSAGE((is_custom_sweep() || ops.size() > 2), "no epilogue ran in float16");
}

}  // namespace
}  // namespace tenon::conform
