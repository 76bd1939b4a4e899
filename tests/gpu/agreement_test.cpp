// The seeded cases of tests/differential, on a GPU plugin's first device. TENON_GPU names the
// plugin, which is opencl by default, and TENON_GPU_OPTIONS adds options, as in
// prefer=image,tune=rapid.
#include <algorithm>
#include <map>

#include <doctest/doctest.h>

#include "tests/differential/sweep.hpp"

namespace tenon::conform {
namespace {

std::string plugin() {
  const char* name = std::getenv("TENON_GPU");
  return name != nullptr ? name : "opencl";
}

bool has_device() {
  const bool is_usable = std::ranges::count(usable_plugins(), plugin()) != 0;
  if (!is_usable) {
    MESSAGE("skipped: there is no device for ", plugin());
  }
  return is_usable;
}

Subject on_device(std::vector<std::pair<std::string, std::string>> options) {
  options.insert(options.end(),
                 {{"backend", plugin() + ",reference"}, {"threads", "1"}, {"cache", "true"}});
  const char* setting = std::getenv("TENON_GPU_OPTIONS");
  for (std::string_view rest = setting != nullptr ? setting : ""; !rest.empty();) {
    std::string_view value = take_until(rest, ',');
    const std::string key = plugin() + "." + std::string(take_until(value, '='));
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
      if (step.backend == plugin()) {
        kernels += step.kernel + " ";
        longest_fusion = std::max(longest_fusion, step.ops.size());
      }
      for (const Op op : step.ops) {
        ++(step.backend == plugin() ? taken : left)[op];
      }
    }
  }

  /// Keeps the device open, which takes a GPU longer than a case does.
  Runner keeper{draw_node(reference(), Op::Relu, 0).graph, on_device({})};
  std::map<Op, int> taken;
  std::map<Op, int> left;
  std::string kernels;
  size_t longest_fusion = 0;
};

TEST_CASE("the GPU plugin equals reference") {
  if (!has_device()) {
    return;
  }
  Coverage coverage;
  const auto check = [&](const Judge& judge) { coverage.check(judge, on_device({})); };
  for_each_node(12, check);
  for_each_pattern(8, check);
  for_each_graph(100, [&](const Judge& judge) {
    check(judge);
    coverage.check(judge, on_device({{"disable", "all"}}));
  });
  CHECK_MESSAGE(!coverage.taken.empty(), "it never ran");
  if (is_custom_sweep()) {
    return;
  }
  for (const Op op : {Op::Conv, Op::ConvTranspose, Op::MatMul, Op::MaxPool, Op::AveragePool,
                      Op::Resize, Op::Softmax, Op::LayerNorm, Op::Attention, Op::Gather,
                      Op::Transpose, Op::Concat, Op::ReduceMean, Op::Gelu, Op::Add, Op::Where}) {
    CHECK_MESSAGE(coverage.taken[op] > coverage.left[op], "it seldom ran ", name_of(op));
  }
  CHECK(coverage.longest_fusion >= 4);
}

TEST_CASE("with the precision fp16 it equals reference to within float16's rounding") {
  if (!has_device()) {
    return;
  }
  Coverage coverage;
  const auto check = [&](Case drawn) {
    coverage.check(Judge(reference(), std::move(drawn), DType::Float16),
                   on_device({{"precision", "fp16"}}));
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
