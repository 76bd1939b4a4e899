// Usage: endurance MODEL [RUNS [CYCLES [BACKEND]]]
//
// Eight threads share a model for RUNS runs in all, and then it is loaded, run and freed CYCLES
// times. Every output must have the bits of the first. The process's memory is printed along the
// way, and must not grow after the first fifth.
#include <algorithm>
#include <array>
#include <atomic>
#include <barrier>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include <unistd.h>

#include <tenon/tenon.hpp>

namespace {

constexpr int kThreads = 8;
constexpr int kParts = 5;
constexpr double kToleratedGrowthMb = 1;

/// Floats in a pattern, and zeros of any other type. An extent that the model leaves open is 1.
class Inputs {
 public:
  explicit Inputs(const tenon::Model& model)
      : shapes_(model.input_count()), elements_(model.input_count()) {
    for (size_t i = 0; i < model.input_count(); ++i) {
      const tenon::TensorView port = model.input(i);
      shapes_[i].assign(port.extents().begin(), port.extents().end());
      std::ranges::replace(shapes_[i], -1, 1);
      tenon::TensorView& view = views.emplace_back(port.type(), shapes_[i], nullptr);
      elements_[i].resize(view.bytes() / sizeof(float) + 1);
      for (size_t k = 0; port.type() == tenon::DType::Float32 && k < view.count(); ++k) {
        elements_[i][k] = static_cast<float>(k % 17) / 17;
      }
      view.data = elements_[i].data();
    }
  }

  std::vector<tenon::TensorView> views;

 private:
  std::vector<std::vector<int64_t>> shapes_;
  std::vector<std::vector<float>> elements_;
};

bool has_same_outputs(const tenon::Session& session, const tenon::Session& first, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const tenon::TensorView actual = session.output(i);
    const tenon::TensorView expected = first.output(i);
    if (actual.bytes() != expected.bytes() ||
        std::memcmp(actual.data, expected.data, actual.bytes()) != 0) {
      return false;
    }
  }
  return true;
}

/// The process's resident memory after each part of a task.
class Memory {
 public:
  void note() {
    double pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    megabytes_.push_back(pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / 1e6);
  }

  /// Returns whether all is well.
  bool report(const char* task, int count, int differing) const {
    std::printf("%d %s: %d differ; MB after each fifth:", count, task, differing);
    for (const double megabytes : megabytes_) {
      std::printf(" %.1f", megabytes);
    }
    std::puts("");
    return differing == 0 && megabytes_.back() <= megabytes_.front() + kToleratedGrowthMb;
  }

 private:
  std::vector<double> megabytes_;
};

bool share(const tenon::Model& model, const Inputs& inputs, const tenon::Session& first, int runs) {
  const int each = (runs + kThreads * kParts - 1) / (kThreads * kParts);
  Memory memory;
  std::atomic<int> differing = 0;
  std::barrier barrier(kThreads, [&]() noexcept { memory.note(); });
  const auto work = [&] {
    tenon::Session session(model);
    for (int part = 0; part < kParts; ++part) {
      for (int i = 0; i < each; ++i) {
        session.run(inputs.views);
        differing += has_same_outputs(session, first, model.output_count()) ? 0 : 1;
      }
      barrier.arrive_and_wait();
    }
  };
  std::array<std::thread, kThreads> threads;
  std::ranges::generate(threads, [&] { return std::thread(work); });
  std::ranges::for_each(threads, &std::thread::join);
  return memory.report("runs on eight threads", each * kThreads * kParts, differing);
}

bool cycle(const char* path, const tenon::Options& options, const Inputs& inputs,
           const tenon::Session& first, int cycles) {
  const int each = (cycles + kParts - 1) / kParts;
  Memory memory;
  int differing = 0;
  for (int part = 0; part < kParts; ++part) {
    for (int i = 0; i < each; ++i) {
      const tenon::Model model(path, options);
      tenon::Session session(model);
      session.run(inputs.views);
      differing += has_same_outputs(session, first, model.output_count()) ? 0 : 1;
    }
    memory.note();
  }
  return memory.report("cycles of load, run and free", each * kParts, differing);
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 2 || count > 5) {
    std::fputs("usage: endurance MODEL [RUNS [CYCLES [BACKEND]]]\n", stderr);
    return 2;
  }
  try {
    tenon::Options options;
    options.set("backend", count > 4 ? arguments[4] : "cpu");
    const tenon::Model model(arguments[1], options);
    const Inputs inputs(model);
    tenon::Session first(model);
    first.run(inputs.views);
    const bool shares = share(model, inputs, first, count > 2 ? std::stoi(arguments[2]) : 100'000);
    const int cycles = count > 3 ? std::stoi(arguments[3]) : 1000;
    return cycle(arguments[1], options, inputs, first, cycles) && shares ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
