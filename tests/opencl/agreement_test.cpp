// The seeded cases of tests/differential, on the first OpenCL device. TENON_OPENCL adds options, as
// in TENON_OPENCL=prefer=image,buffers=separate.
#include <algorithm>
#include <map>

#include <doctest/doctest.h>

#include "tests/differential/sweep.hpp"

namespace tenon::conform {
namespace {

Subject on_opencl() {
  Subject subject{{{"backend", "opencl,reference"}, {"threads", "1"}}};
  const char* setting = std::getenv("TENON_OPENCL");
  for (std::string_view rest = setting != nullptr ? setting : ""; !rest.empty();) {
    std::string_view value = take_until(rest, ',');
    const std::string key = "opencl." + std::string(take_until(value, '='));
    subject.options.emplace_back(key, value);
  }
  return subject;
}

/// Counts the nodes that ran on the device, by operator.
struct Coverage {
  void check(const Judge& judge, const Subject& subject) {
    const Verdict verdict = judge(subject);
    CHECK_MESSAGE(verdict.failure.empty(), verdict.failure);
    for (const Step& step : verdict.steps) {
      for (const Op op : step.ops) {
        ++(step.backend == "opencl" ? taken : left)[op];
      }
    }
  }

  std::map<Op, int> taken;
  std::map<Op, int> left;
};

TEST_CASE("opencl equals reference") {
  Coverage coverage;
  const auto check = [&](const Judge& judge) { coverage.check(judge, on_opencl()); };
  for_each_node(12, check);
  for_each_graph(100, check);
  for_each_pattern(8, check);
  if (is_custom_sweep()) {
    for (const auto& [op, count] : coverage.taken) {
      MESSAGE(name_of(op), ": ", count, " on the device, ", coverage.left[op], " elsewhere");
    }
  }
  CHECK_MESSAGE(!coverage.taken.empty(), "opencl never ran");
}

}  // namespace
}  // namespace tenon::conform
