// GridSample over images. The taps of a block of points are found once for all the channels.
#include <algorithm>
#include <array>
#include <cmath>

#include "families.hpp"
#include "work.hpp"

namespace tenon::cpu::vector {
namespace {

constexpr size_t kBlockPoints = 256;

/// The pixels of one sample that lie inside the image, along one axis or both.
template <size_t Capacity>
struct Taps {
  std::array<uint32_t, Capacity> offsets;
  std::array<float, Capacity> weights;
  uint32_t count = 0;

  void add(uint32_t offset, float weight) {
    offsets[count] = offset;
    weights[count++] = weight;
  }
};

float weigh(const float* x, const Taps<4>& taps) {
  const auto term = [&](size_t t) { return taps.weights[t] * x[taps.offsets[t]]; };
  if (taps.count == 4) {
    return (term(0) + term(1)) + (term(2) + term(3));
  }
  float sum = 0;
  for (size_t t = 0; t < taps.count; ++t) {
    sum += term(t);
  }
  return sum;
}

struct Sampler {
  size_t channels;
  size_t height;
  size_t width;
  size_t points;  ///< In each image.
  bool is_nearest;
  bool clamps;
  bool aligns_corners;

  Taps<2> taps_along(double coordinate, size_t extent) const {
    const auto last = static_cast<double>(extent - 1);
    const double place =
        (coordinate + 1) * (aligns_corners ? last : last + 1) / 2 - (aligns_corners ? 0 : 0.5);
    Taps<2> taps;
    const auto add = [&](double pixel, double weight) {
      const double inside = pixel > 0 ? std::min(pixel, last) : 0;
      if (clamps || inside == pixel) {
        taps.add(static_cast<uint32_t>(inside), static_cast<float>(weight));
      }
    };
    if (is_nearest) {
      add(std::nearbyint(static_cast<float>(place)), 1);
    } else {
      const double before = std::floor(place);
      const double fraction = std::isinf(place) ? 0 : place - before;
      add(before, 1 - fraction);
      add(before + 1, fraction);
    }
    return taps;
  }

  Taps<4> taps_at(const float* point) const {
    const Taps<2> columns = taps_along(point[0], width);
    const Taps<2> rows = taps_along(point[1], height);
    Taps<4> taps;
    for (size_t row = 0; row < rows.count; ++row) {
      for (size_t column = 0; column < columns.count; ++column) {
        taps.add(rows.offsets[row] * static_cast<uint32_t>(width) + columns.offsets[column],
                 rows.weights[row] * columns.weights[column]);
      }
    }
    return taps;
  }

  void run(const float* x, const float* grid, float* y, size_t image, size_t first) const {
    const size_t count = std::min(kBlockPoints, points - first);
    std::array<Taps<4>, kBlockPoints> taps;
    for (size_t i = 0; i < count; ++i) {
      taps[i] = taps_at(grid + 2 * (image * points + first + i));
    }
    for (size_t plane = image * channels; plane < (image + 1) * channels; ++plane) {
      const float* pixels = x + plane * height * width;
      float* samples = y + plane * points + first;
      for (size_t i = 0; i < count; ++i) {
        samples[i] = weigh(pixels, taps[i]);
      }
    }
  }
};

}  // namespace

sdk::Answer supports_grid_sample(const sdk::Node& node) {
  const sdk::Value x = node.input(0);
  if (x.rank() != 4 || node.text("mode") == "cubic" || node.text("padding") == "reflection") {
    return sdk::decline(
        "GridSample is implemented for two spatial axes, without cubic mode or reflection");
  }
  const int64_t pixels = x.count() == 0 ? 0 : x.extent(2) * x.extent(3);
  if (node.output().count() != 0 && (pixels == 0 || pixels > UINT32_MAX)) {
    return sdk::decline("GridSample is implemented for images of 1 to 2^32 pixels");
  }
  return supports_float32(node);
}

void lower_grid_sample(sdk::StepBuilder& steps, const Kernels& /*kernels*/, const sdk::Node& node) {
  const auto extent = [&](size_t axis) { return static_cast<size_t>(node.input(0).extent(axis)); };
  const Sampler sampler{extent(1),
                        extent(2),
                        extent(3),
                        static_cast<size_t>(sdk::product(node.output().shape().subspan(2))),
                        node.text("mode") == "nearest",
                        node.text("padding") == "border",
                        node.flag("align_corners")};
  const size_t blocks = divide_up(sampler.points, kBlockPoints);
  const Work work(steps.host(), extent(0) * blocks, 2 * static_cast<double>(node.output().count()));
  const sdk::Slot x = steps.read(node.input(0));
  const sdk::Slot grid = steps.read(node.input(1));
  const sdk::Slot y = steps.write(node.output());
  add_step(steps, node, DType::Float32, kBaseline, [=](const sdk::Frame& frame) {
    work.run(frame.host(), [&](size_t begin, size_t end, uint32_t /*worker*/) {
      for (size_t block = begin; block < end; ++block) {
        sampler.run(frame.data<const float>(x), frame.data<const float>(grid), frame.data<float>(y),
                    block / blocks, block % blocks * kBlockPoints);
      }
    });
  });
}

}  // namespace tenon::cpu::vector
