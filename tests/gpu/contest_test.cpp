// The tuner's check of candidates, on a device that is plain C++.
#include "contest.hpp"

#include <cstring>
#include <limits>

#include <doctest/doctest.h>

#include "search.hpp"

namespace tenon::gpu {
namespace {

constexpr size_t kCount = 1000;
constexpr Slot kInput{1, DType::Float32, kCount};
constexpr Slot kOutput{2, DType::Float32, kCount};
constexpr double kNoBest = std::numeric_limits<double>::infinity();

/// Its kernels double their input, but for the fault that their name states. Its clock drops to
/// a quarter when it first meets the quick one.
class FakeTrial : public Trial {
 public:
  void write(Slot slot, std::span<const std::byte> bytes) override {
    floats_[slot.index].resize(bytes.size() / sizeof(float));
    std::memcpy(floats_[slot.index].data(), bytes.data(), bytes.size());
  }

  void read(Slot slot, std::span<std::byte> bytes) override {
    std::memcpy(bytes.data(), floats_.at(slot.index).data(), bytes.size());
  }

  double run(std::span<const Dispatch> dispatches, int /*repeats*/) override {
    const std::string& pace = dispatches.front().kernel.file;
    is_throttled_ = is_throttled_ || pace == "quick";
    const std::string& fault = dispatches.front().kernel.name;
    std::vector<float>& y = floats_.at(kOutput.index);
    for (size_t i = 0; i < kCount - (fault == "leaves out the last" ? 1 : 0); ++i) {
      const float factor = fault == "rounds"                              ? 2.000001F
                           : fault == "rounds as float16 does"            ? 2.002F
                           : fault == "is wrong in one place" && i == 500 ? -40
                                                                          : 2;
      y.at(i) = factor * floats_.at(kInput.index).at(i);
    }
    return (pace == "quick" ? 5 : 7) * (is_throttled_ ? 4 : 1);
  }

 private:
  std::map<uint32_t, std::vector<float>> floats_;
  bool is_throttled_ = false;
};

class FakeDriver : public Driver {
  bool prepare(sdk::Host /*host*/, Dispatch& /*dispatch*/) override { return true; }

  std::unique_ptr<Trial> start_trial(sdk::Host /*host*/,
                                     std::span<const Storage> /*storage*/) override {
    return std::make_unique<FakeTrial>();
  }
};

Recipe recipe_that(const std::string& fault, const std::string& pace = "") {
  return {{Dispatch::per_item({pace, fault}, kCount).read(kInput).write(kOutput)}};
}

Program make_program() {
  return {{{}, {Storage::Kind::Input, 4 * kCount}, {Storage::Kind::Output, 4 * kCount}}};
}

TEST_CASE("the fastest candidate wins though the device's clock has dropped before its turn") {
  Step step;
  for (const std::string pace : {"slow", "quick", "also slow"}) {
    step.candidates.push_back(
        {pace, DType::Float32, [=] { return recipe_that("is right", pace); }});
  }
  tenon_host host{};
  host.cancelled = [](const tenon_host*) { return 0U; };
  host.log = [](const tenon_host*, uint32_t, const char*) {};
  FakeDriver driver;
  const Search search{TuningLevel::Rapid, "", kForever, kForever};
  CHECK(find_fastest(sdk::Host(&host), driver, make_program(), step, search).kernel == "quick");
}

TEST_CASE("a candidate is timed only if its results are right") {
  const Program program = make_program();
  Contest contest(std::make_unique<FakeTrial>(), program, Step{}, recipe_that("is right"));
  const auto enter = [&](const std::string& fault, DType precision = DType::Float32) {
    return contest.enter(recipe_that(fault), precision, kNoBest).value_or(-1);
  };
  CHECK(enter("rounds") == 7);
  CHECK(enter("leaves out the last") == -1);
  CHECK(enter("is wrong in one place") == -1);
  CHECK(enter("is wrong in one place", DType::Float16) == -1);
  CHECK(enter("rounds as float16 does") == -1);
  CHECK(enter("rounds as float16 does", DType::Float16) == 7);
  CHECK(enter("is right") == 7);
}

}  // namespace
}  // namespace tenon::gpu
