#include <algorithm>
#include <cmath>
#include <limits>

#include "vector_harness.hpp"

namespace tenon::test::vector {
namespace {

struct Pooling {
  Index input;  ///< This and the next are the spatial extents.
  Index output;
  Index kernel;
  Index strides;
  Index dilations;
  Index pads;

  Number at(const Tensor& x, const Index& position, size_t first_axis, Op op,
            bool counts_pads) const {
    std::vector<Number> inside;
    Number padded = 0;
    tabulate(DType::Bool, kernel, [&](const Index& tap) {
      Index p = position;
      bool is_inside = true;
      bool is_within_pads = true;
      for (size_t i = 0; i < tap.size(); ++i) {
        int64_t& place = p[first_axis + i];
        place = place * strides[i] + tap[i] * dilations[i] - pads[i];
        is_inside = is_inside && place >= 0 && place < input[i];
        is_within_pads = is_within_pads && place < input[i] + pads[tap.size() + i];
      }
      if (is_inside) {
        inside.push_back(x.at(p));
      }
      padded += is_within_pads ? 1 : 0;
      return 0;
    });
    if (op == Op::MaxPool) {
      return inside.empty() ? std::numeric_limits<float>::lowest() : std::ranges::max(inside);
    }
    Number mean = 0;
    for (const Number value : inside) {
      mean += value / (counts_pads ? padded : inside.size());
    }
    return mean;
  }

  void check_all(const Kernels& kernels, int64_t channels, bool channels_last) const {
    const auto shape_of = [&](Index shape) {
      shape.insert(channels_last ? shape.end() : shape.begin(), channels);
      shape.insert(shape.begin(), 2);
      return shape;
    };
    const Tensor x = random_tensor(shape_of(input));
    for (const auto& variant :
         {std::pair{Op::MaxPool, false}, {Op::AveragePool, false}, {Op::AveragePool, true}}) {
      check(kernels,
            {variant.first,
             {x},
             {{"kernel", kernel},
              {"strides", strides},
              {"dilations", dilations},
              {"pads", pads},
              {"count_pads", Index{variant.second}},
              {"channels_last", Index{channels_last}}}},
            tabulate(DType::Float32, shape_of(output),
                     [&](const Index& p) {
                       return at(x, p, channels_last ? 1 : 2, variant.first, variant.second);
                     }),
            {2e-7, 1e-12});
    }
  }
};

KERNEL_TEST(pools_channels, "pooling takes every number of channels") {
  for (int64_t channels = 1; channels <= 257; channels += channels < 34 ? 1 : 13) {
    Pooling{{5, 4}, {3, 2}, {3, 3}, {2, 2}, {1, 1}, {1, 1, 1, 1}}.check_all(kernels, channels,
                                                                            true);
  }
}

KERNEL_TEST(pools_windows, "pooling clips windows to the input, over one to three axes") {
  const std::vector<Pooling> cases{
      {{11}, {5}, {3}, {2}, {2}, {0, 2}},
      {{6}, {4}, {3}, {2}, {1}, {1, 1}},  // Rounded up: the last window passes the pads.
      {{2}, {8}, {2}, {1}, {3}, {5, 4}},  // Some windows hold no tap.
      {{41, 37}, {21, 37}, {3, 2}, {2, 1}, {1, 2}, {1, 0, 1, 2}},
      {{4, 5, 6}, {2, 5, 3}, {2, 3, 2}, {2, 1, 2}, {1, 1, 2}, {0, 1, 1, 0, 1, 1}},
  };
  for (const Pooling& pooling : cases) {
    pooling.check_all(kernels, 9, true);
    pooling.check_all(kernels, 3, false);
  }
}

struct Resizing {
  std::string mode;
  std::string coordinates;
  std::string rounding = "half_down";
  std::vector<float> scales = {};
  std::vector<float> region = {};
  int64_t exclude_outside = 0;

  Call call(const Tensor& x) const {
    return {Op::Resize,
            {x},
            {{"mode", mode},
             {"coordinates", coordinates},
             {"rounding", rounding},
             {"scales", scales.empty() ? std::vector<float>(x.shape.size()) : scales},
             {"region", region},
             {"cubic_a", std::vector{-0.75F}},
             {"exclude_outside", Index{exclude_outside}},
             {"antialias", Index{0}},
             {"extrapolation", std::vector{-9.0F}}}};
  }
};

// On a ramp, linear interpolation gives the coordinate itself.
KERNEL_TEST(resize_coordinates, "Resize maps coordinates as each mode declares") {
  const Tensor ramp = row_of({0, 1, 2, 3});
  const auto resize = [&](const Resizing& how, std::vector<Number> expected) {
    INFO(how.mode, " ", how.coordinates, " ", how.rounding);
    check(kernels, how.call(ramp), row_of(std::move(expected)), {0, 1e-6});
  };
  resize({"linear", "half_pixel"}, {0, 0.25, 0.75, 1.25, 1.75, 2.25, 2.75, 3});
  resize({"linear", "half_pixel"}, {1.5});
  resize({"linear", "half_pixel"}, {0, 1, 2, 3});
  resize({"linear", "pytorch_half_pixel"}, {0});
  resize({"linear", "pytorch_half_pixel"}, {0.5, 2.5});
  resize({"linear", "asymmetric"}, {0, 0.8, 1.6, 2.4, 3});
  resize({"linear", "align_corners"}, {0, 0.75, 1.5, 2.25, 3});
  resize({"linear", "tf_half_pixel_for_nn"}, {1, 3});
  resize({"linear", "half_pixel", "", {0.625}}, {0.3, 1.9});
  resize({"linear", "half_pixel_symmetric", "", {0.625}}, {0.7, 2.3});
  resize({"linear", "tf_crop_and_resize", "", {}, {0.5, 1.25}}, {1.5, 2.25, 3, -9});
  resize({"linear", "tf_crop_and_resize", "", {}, {0.5, 1}}, {2.25});
  resize({"nearest", "tf_crop_and_resize", "floor", {}, {-0.5, 0.5}}, {-9, 0, 1});
  resize({"nearest", "asymmetric", "half_down"}, {0, 0, 1, 1, 2, 2, 3, 3});
  resize({"nearest", "asymmetric", "half_up"}, {0, 1, 1, 2, 2, 3, 3, 3});
  resize({"nearest", "asymmetric", "floor"}, {0, 0, 1, 2, 3});
  resize({"nearest", "asymmetric", "ceil"}, {0, 1, 2, 3, 3});
  // Halfway between samples, the cubic weights are -3/32, 19/32, 19/32 and -3/32.
  resize({"cubic", "align_corners"}, {0, 13.0 / 32, 1, 1.5, 2, 83.0 / 32, 3});
  resize({"cubic", "align_corners", "", {}, {}, 1}, {0, 13.0 / 35, 1, 1.5, 2, 92.0 / 35, 3});
}

KERNEL_TEST(resize_infinity, "an infinity spreads only to the pixels that weigh it") {
  const Number infinity = std::numeric_limits<float>::infinity();
  check(kernels, Resizing{"linear", "align_corners"}.call(row_of({1, infinity, 2})),
        row_of({1, infinity, infinity, infinity, 2}));
}

void check_resize(const Kernels& kernels, const Index& from, const Index& to) {
  const auto source = [&](const Index& p, size_t axis) {
    return static_cast<double>(p[axis] * from[axis]) / static_cast<double>(to[axis]);
  };
  for (const DType dtype : {DType::UInt8, DType::Float32}) {
    const Tensor x = random_tensor(from, dtype);
    check(kernels, Resizing{"nearest", "asymmetric", "floor"}.call(x),
          tabulate(dtype, to, [&](Index p) {
            for (size_t axis = 0; axis < p.size(); ++axis) {
              p[axis] = static_cast<int64_t>(source(p, axis));
            }
            return x.at(p);
          }));
  }
  const Tensor x = random_tensor(from);
  Index corner(from.size());
  const Tensor expected = tabulate(DType::Float32, to, [&](const Index& p) {
    Number total = 0;
    for (unsigned sides = 0; sides < 1U << p.size(); ++sides) {
      double weight = 1;
      for (size_t axis = 0; axis < p.size(); ++axis) {
        const double place = std::floor(source(p, axis)) + (sides >> axis & 1U);
        weight *= 1 - std::abs(place - source(p, axis));
        corner[axis] = std::min(static_cast<int64_t>(place), from[axis] - 1);
      }
      total += weight * x.at(corner);
    }
    return total;
  });
  check(kernels, Resizing{"linear", "asymmetric"}.call(x), expected, {0, 2e-6});
}

KERNEL_TEST(resize_layouts, "Resize grows and shrinks several axes, in either layout") {
  for (int64_t channels = 1; channels <= 35; ++channels) {
    check_resize(kernels, {3, 7, channels}, {7, 4, channels});
  }
  check_resize(kernels, {2, 20, 30, 12}, {2, 41, 60, 12});
  check_resize(kernels, {12, 20, 30}, {12, 41, 60});
  check_resize(kernels, {9, 8, 7}, {4, 5, 3});
}

KERNEL_TEST(grid_edges, "GridSample reads zeros or the border outside, in either mode") {
  const Tensor x{DType::Float32, {1, 1, 2, 2}, {1, 2, 3, 4}};
  const Tensor grid{DType::Float32, {1, 1, 4, 2}, {0, 0, 1, -1, -0.25, 0.5, 1e30, 0.5}};
  const auto sample = [&](const char* mode, const char* padding, int64_t aligns,
                          std::vector<Number> y) {
    check(kernels,
          {Op::GridSample,
           {x, grid},
           {{"mode", mode}, {"padding", padding}, {"align_corners", Index{aligns}}}},
          {DType::Float32, {1, 1, 1, 4}, std::move(y)});
  };
  sample("linear", "zeros", 0, {2.5, 0.5, 3.25, 0});
  sample("linear", "border", 0, {2.5, 2, 3.25, 4});
  sample("linear", "zeros", 1, {2.5, 2, 2.875, 0});
  sample("nearest", "zeros", 0, {1, 0, 3, 0});
  sample("nearest", "border", 1, {1, 2, 3, 4});
}

KERNEL_TEST(grid_planes, "GridSample gives a plane's own value at each point, for every channel") {
  const auto plane = [](const Index& p, Number row, Number column) {
    return 10 * p[0] + p[1] * row - column;
  };
  const Tensor x =
      tabulate(DType::Float32, {2, 5, 9, 17}, [&](const Index& p) { return plane(p, p[2], p[3]); });
  Tensor grid = random_tensor({2, 23, 31, 2});
  for (Number& coordinate : grid.elements) {
    coordinate /= 4;
  }
  check(kernels,
        {Op::GridSample,
         {x, grid},
         {{"mode", "linear"}, {"padding", "zeros"}, {"align_corners", Index{1}}}},
        tabulate(DType::Float32, {2, 5, 23, 31}, [&](const Index& p) {
          return plane(p, 4 * (grid.at({p[0], p[2], p[3], 1}) + 1),
                       8 * (grid.at({p[0], p[2], p[3], 0}) + 1));
        }));
}

}  // namespace
}  // namespace tenon::test::vector
