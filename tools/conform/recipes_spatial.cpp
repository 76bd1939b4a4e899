// Recipes for the operators on images and other spatial tensors.
#include <algorithm>
#include <cmath>

#include "proposal.hpp"

namespace tenon::conform::recipes {
namespace {

struct Image {
  Dim count;
  Dim channels;
  Shape spatial;
};

Image first_image(Proposal& proposal, bool channels_last, size_t rank) {
  Random& random = proposal.random;
  Shape wanted{random.chance(0.02) ? 0 : random.pick({1, 1, 2, 3})};
  Extents free_axes{0};
  for (size_t i = 0; i < rank; ++i) {
    wanted.emplace_back(draw_extent(random, rank == 1 ? 70 : (rank == 2 ? 18 : 6)));
    free_axes.insert(free_axes.begin() + random.below(2), i + (channels_last ? 1 : 2));
  }
  const Dim channels = draw_extent(random, 40);
  wanted.insert(channels_last ? wanted.end() : wanted.begin() + 1, channels);
  Shape shape = proposal.first(wanted, free_axes);
  require(shape.size() >= 3 && shape.size() <= 5);
  const auto channel_axis = channels_last ? shape.end() - 1 : shape.begin() + 1;
  Image image{shape.front(), *channel_axis, {}};
  shape.erase(channel_axis);
  image.spatial.assign(shape.begin() + 1, shape.end());
  return image;
}

Image first_windowed(Proposal& proposal) {
  return first_image(proposal, proposal.node().flag("channels_last"),
                     proposal.random.pick({1, 2, 2, 2, 2, 3}));
}

/// Sets strides, dilations and pads, and returns the kernel's extents.
Shape draw_window(Proposal& proposal, size_t rank) {
  Random& random = proposal.random;
  const bool is_square = random.chance(0.5);
  const int64_t least_pad = proposal.op() == Op::ConvTranspose ? -1 : 0;
  Shape kernel;
  Dims strides;
  Dims dilations;
  Dims pads(2 * rank);
  for (size_t i = 0; i < rank; ++i) {
    const bool repeats = is_square && i > 0;
    kernel.push_back(repeats ? kernel[0] : random.pick({1, 2, 3, 3, 3, 4, 5}));
    strides.push_back(repeats ? strides[0] : random.pick({1, 1, 1, 2, 2, 3}));
    dilations.push_back(repeats ? dilations[0] : random.pick({1, 1, 1, 1, 2, 3}));
    const int64_t half = (kernel[i].constant() - 1) * dilations[i].constant() / 2;
    for (const size_t side : {i, rank + i}) {
      pads[side] =
          is_square ? half : random.between(least_pad, random.chance(0.8) ? half : 2 * half + 2);
    }
  }
  if (random.chance(0.25)) {
    std::ranges::fill(pads, 0);
  }
  proposal.set_list("strides", strides);
  proposal.set_list("dilations", dilations);
  proposal.set_list("pads", pads);
  return kernel;
}

int64_t draw_groups(Random& random, int64_t channels) {
  const int64_t groups = random.pick<int64_t>({1, 1, 1, 2, 3, 4, channels, channels});
  return groups > 0 && channels % groups == 0 ? groups : 1;
}

}  // namespace

void conv(Proposal& proposal) {
  Random& random = proposal.random;
  const Image x = first_windowed(proposal);
  const int64_t channels = x.channels.constant();
  const int64_t groups = draw_groups(random, channels);
  const bool is_depthwise = groups == channels && groups > 1 && random.chance(0.75);
  const int64_t group_outputs =
      is_depthwise ? 1 : draw_extent(random, std::max<int64_t>(70 / groups, 2));
  proposal.set("groups", groups);

  Shape weights = draw_window(proposal, x.spatial.size());
  const int64_t fan_in = core::product(weights).constant() * channels / groups;
  if (proposal.op() != Op::ConvTranspose) {
    weights.insert(weights.begin(), {groups * group_outputs, channels / groups});
  } else {
    weights.insert(weights.begin(), {channels, group_outputs});
  }
  proposal.next(weights, is_float(proposal.dtype(1)) ? Domain::weights(fan_in) : Domain{}, 0.8);
  proposal.next_product_extras(groups * group_outputs);
}

void conv_transpose(Proposal& proposal) {
  conv(proposal);
}

void pool(Proposal& proposal) {
  const Image x = first_windowed(proposal);
  const size_t rank = x.spatial.size();
  proposal.set_list("kernel", draw_window(proposal, rank));
  if (proposal.random.chance(0.1)) {
    proposal.set_list("kernel", x.spatial);
    proposal.set_list("dilations", Dims(rank, 1));
    proposal.set_list("pads", Dims(2 * rank, 0));
  }
}

void resize(Proposal& proposal) {
  Random& random = proposal.random;
  const bool is_image = random.chance(0.7);
  if (is_image) {
    first_image(proposal, false, random.pick({1, 2, 2, 2, 3}));
  } else {
    proposal.first(1, 4);
  }
  Shape shape = proposal.draft.shape(proposal.node().inputs[0]);
  const size_t rank = shape.size();
  const bool crops = proposal.node().text("coordinates") == "tf_crop_and_resize";
  const bool by_scale = random.chance(0.5);
  std::vector<double> scales(rank, by_scale ? 1 : 0);
  std::vector<double> region(rank, 0);
  region.resize(2 * rank, 1);
  for (size_t axis = is_image ? 2 : 0; axis < rank; ++axis) {
    if (!is_image && random.chance(0.5)) {
      continue;
    }
    if (by_scale) {
      scales[axis] = random.pick({2.0, 2.0, 2.0, 0.5, 3.0, 4.0, 1.5, 0.6, 1.7});
      shape[axis] =
          core::scaled(shape[axis], core::float_to_bits(static_cast<float>(scales[axis])));
    } else {
      shape[axis] = random.chance(0.3) ? shape[axis] * 2 : draw_extent(random, 33);
    }
    if (crops) {
      region[axis] = random.real(-0.2, 0.5);
      region[rank + axis] = random.real(0.4, 1.2);
    }
  }
  proposal.set_list("shape", shape);
  proposal.set_reals("scales", scales);
  proposal.set_reals("region", region);
  proposal.set_real("cubic_a", random.pick({-0.75, -0.5}));
  if (proposal.node().text("mode") == "nearest" || random.chance(0.5)) {
    proposal.set("antialias", 0);
  }
}

void grid_sample(Proposal& proposal) {
  const Image x = first_image(proposal, false, proposal.random.pick({1, 2, 2, 2, 3}));
  Shape grid{x.count};
  for (size_t i = 0; i < x.spatial.size(); ++i) {
    grid.emplace_back(draw_extent(proposal.random, 9));
  }
  grid.emplace_back(std::ssize(x.spatial));
  const double reach = proposal.random.pick({1.0, 1.3, 4.0});
  proposal.next(grid, Domain::range(-reach, reach), 0.2);
}

void roi_align(Proposal& proposal) {
  Random& random = proposal.random;
  const Image x = first_image(proposal, false, 2);
  const int64_t boxes = random.between(0, 5);
  proposal.next({boxes, 4}, Domain::range(-3, 20), 0.2);
  proposal.next({boxes}, Domain::range(0, static_cast<double>(proposal.draft.least(x.count) - 1)));
  proposal.set("height", random.between(1, 5));
  proposal.set("width", random.between(1, 5));
  proposal.set("samples", random.between(0, 3));
  proposal.set_real("scale", random.pick({1.0, 0.5, 0.3}));
}

void non_max_suppression(Proposal& proposal) {
  Random& random = proposal.random;
  const Shape wanted{random.between(1, 2), random.between(0, 60), 4};
  const Shape boxes = proposal.first(wanted, {1, 0}, Domain::range(0, 5));
  require(boxes.size() == 3);
  proposal.next({boxes[0], random.between(1, 3), boxes[1]}, {}, 0.1);
  proposal.next({}, Domain::range(0, 0.7));
  proposal.next({}, Domain::range(-1, 1));
  proposal.set("limit", random.pick({0, 1, 5, 100}));
}

}  // namespace tenon::conform::recipes
