// Usage: classify_cpp MODEL PICTURE.png [BACKEND]
//
// Prints the class that an ImageNet model scores highest.
#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

#include <tenon/tenon.hpp>

#include "picture.h"

int main(int count, char** arguments) {
  if (count != 3 && count != 4) {
    std::fputs("usage: classify_cpp MODEL PICTURE.png [BACKEND]\n", stderr);
    return 2;
  }
  std::vector<float> planes(PICTURE_FLOATS);
  if (read_picture(arguments[2], planes.data()) == 0) {
    return 1;
  }
  try {
    tenon::Options options;
    options.set("backend", count == 4 ? arguments[3] : "cpu");
    const tenon::Model model(arguments[1], options);
    tenon::Session session(model);

    const std::array<int64_t, 4> shape{1, 3, PICTURE_SIDE, PICTURE_SIDE};
    session.run(tenon::TensorView(planes.data(), shape));
    const std::span<const float> scores = session.output(0).elements<float>();
    if (const auto best = std::ranges::max_element(scores); best != scores.end()) {
      std::printf("class %td, with a score of %.4f\n", best - scores.begin(), *best);
    }
  } catch (const tenon::Error& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
