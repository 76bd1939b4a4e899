// The seeded cases of tests/differential, on the first OpenCL device. TENON_OPENCL adds options, as
// in TENON_OPENCL=prefer=image,buffers=separate.
#include <algorithm>
#include <map>

#include <doctest/doctest.h>

#include "tests/differential/sweep.hpp"

namespace tenon::conform {
namespace {

bool has_device() {
  const bool is_usable = std::ranges::count(usable_plugins(), "opencl") != 0;
  if (!is_usable) {
    MESSAGE("skipped: there is no OpenCL device");
  }
  return is_usable;
}

Subject on_opencl(std::vector<std::pair<std::string, std::string>> options) {
  options.insert(options.end(),
                 {{"backend", "opencl,reference"}, {"threads", "1"}, {"cache", "true"}});
  const char* setting = std::getenv("TENON_OPENCL");
  for (std::string_view rest = setting != nullptr ? setting : ""; !rest.empty();) {
    std::string_view value = take_until(rest, ',');
    const std::string key = "opencl." + std::string(take_until(value, '='));
    options.emplace_back(key, value);
  }
  return {std::move(options)};
}

/// What ran on the device.
struct Coverage {
  void check(const Judge& judge, const Subject& subject) {
    const Verdict verdict = judge(subject);
    CHECK_MESSAGE(verdict.failure.empty(), verdict.failure);
    for (const Step& step : verdict.steps) {
      CHECK_MESSAGE(step.refusals.find("cannot") == std::string::npos, step.refusals);
      if (step.backend == "opencl") {
        kernels += step.kernel + " ";
        longest_fusion = std::max(longest_fusion, step.ops.size());
      }
      for (const Op op : step.ops) {
        ++(step.backend == "opencl" ? taken : left)[op];
      }
    }
  }

  /// Keeps the device open, which takes a GPU longer than a case does.
  Runner keeper{draw_node(reference(), Op::Relu, 0).graph, on_opencl({})};
  std::map<Op, int> taken;
  std::map<Op, int> left;
  std::string kernels;
  size_t longest_fusion = 0;
};

TEST_CASE("opencl equals reference") {
  if (!has_device()) {
    return;
  }
  Coverage coverage;
  const auto check = [&](const Judge& judge) { coverage.check(judge, on_opencl({})); };
  for_each_node(12, check);
  for_each_pattern(8, check);
  for_each_graph(100, [&](const Judge& judge) {
    check(judge);
    coverage.check(judge, on_opencl({{"disable", "all"}}));
  });
  CHECK_MESSAGE(!coverage.taken.empty(), "opencl never ran");
  if (is_custom_sweep()) {
    return;
  }
  for (const Op op : {Op::Conv, Op::ConvTranspose, Op::MatMul, Op::MaxPool, Op::AveragePool,
                      Op::Resize, Op::Softmax, Op::LayerNorm, Op::Attention, Op::Gather,
                      Op::Transpose, Op::Concat, Op::ReduceMean, Op::Gelu, Op::Add, Op::Where}) {
    CHECK_MESSAGE(coverage.taken[op] > coverage.left[op], "opencl seldom ran ", name_of(op));
  }
  CHECK(coverage.longest_fusion >= 4);
}

TEST_CASE("opencl with the precision fp16 equals reference to within float16's rounding") {
  if (!has_device()) {
    return;
  }
  Coverage coverage;
  const auto check = [&](Case drawn) {
    coverage.check(Judge(reference(), std::move(drawn), DType::Float16),
                   on_opencl({{"precision", "fp16"}}));
  };
  for (const Op op : {Op::Conv, Op::ConvTranspose, Op::MatMul}) {
    for_each_seed(name_of(op), 8, [&](uint64_t seed) { check(draw_node(reference(), op, seed)); });
  }
  for_each_seed("graph", 40, [&](uint64_t seed) { check(draw_graph(reference(), seed)); });
  for (const std::string_view name : pattern_names()) {
    for_each_seed(name, 3, [&](uint64_t seed) { check(draw_pattern(reference(), name, seed)); });
  }
  CHECK((is_custom_sweep() || coverage.kernels.find("_f16") != std::string::npos));
}

}  // namespace
}  // namespace tenon::conform
