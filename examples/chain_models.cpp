// Usage: chain_models A B [BACKEND]
//
// Runs model A into model B, each of one float32 input. A's first output stays on its device, and
// B reads it there. The two overlap: A starts on the next frame while B works on this one.
#include <algorithm>
#include <cstdio>
#include <numeric>
#include <vector>

#include <tenon/tenon.hpp>

namespace {

constexpr int kFrames = 4;

/// Stands for a camera. An extent that the model leaves open is 1.
struct Frame {
  explicit Frame(const tenon::TensorView& input) {
    for (const int64_t extent : input.extents()) {
      shape.push_back(extent < 0 ? 1 : extent);
    }
    pixels.resize(view().count());
  }

  void capture(int number) { std::ranges::fill(pixels, static_cast<float>(number) / kFrames); }
  tenon::TensorView view() const { return {pixels.data(), shape}; }

  std::vector<int64_t> shape;
  std::vector<float> pixels;
};

void print_place(const char* model, const tenon::DeviceTensor& output) {
  std::printf("%s's output was made by %s on %s, in %s memory.\n", model, output.backend(),
              output.device(), output.is_on_device() ? "the device's" : "host");
}

void chain(const tenon::Model& model_a, const tenon::Model& model_b) {
  tenon::Session a(model_a);
  tenon::Session b(model_b);
  a.keep_on_device(0);
  b.keep_on_device(0);

  Frame frame(model_a.input(0));
  frame.capture(1);
  tenon::Future a_run = a.submit({frame.view()});
  for (int number = 1; number <= kFrames; ++number) {
    a_run.wait();
    const double a_ms = a_run.ms();
    const uint64_t a_to_host = a.traffic().to_host_bytes;

    // It stays as it is while A runs again.
    const tenon::DeviceTensor features = a.device_output(0);
    const tenon::Future b_run = b.submit({features});
    if (number < kFrames) {
      frame.capture(number + 1);
      a_run = a.submit({frame.view()});
    }
    b_run.wait();

    const tenon::DeviceTensor result = b.device_output(0);
    const std::vector<float> scores = result.read<float>();
    if (number == 1) {
      print_place("A", features);
      print_place("B", result);
    }
    std::printf("Frame %d: A %.3f ms, B %.3f ms%s; %ju bytes copied to the host; B's sum %.7g\n",
                number, a_ms, b_run.ms(), number == 1 ? " (with compiling)" : "",
                uintmax_t{a_to_host + b.traffic().to_host_bytes},
                std::accumulate(scores.begin(), scores.end(), 0.0));
  }
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 3 && count != 4) {
    std::fputs("usage: chain_models A B [BACKEND, which is gpu by default]\n", stderr);
    return 2;
  }
  try {
    tenon::Options options;
    options.set("backend", count == 4 ? arguments[3] : "gpu");
    chain(tenon::Model(arguments[1], options), tenon::Model(arguments[2], options));
  } catch (const tenon::Error& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
