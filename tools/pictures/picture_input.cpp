#include "tools/pictures/picture_input.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace tenon::tools {
namespace {

using Treatment = std::vector<std::string>;
using Rgb = std::array<double, 3>;

constexpr Rgb kImageNetMean{0.485, 0.456, 0.406};
constexpr Rgb kImageNetDeviation{0.229, 0.224, 0.225};

struct Axes {
  size_t channel;
  size_t height;
  size_t width;

  bool channels_last() const { return channel > width; }
};

Axes find_axes(const Shape& shape) {
  if ((shape.size() == 3 || shape.size() == 4) && std::ranges::count(shape, 0) == 0) {
    const size_t first = shape.size() - 3;
    const size_t last = shape.size() - 1;
    for (const int64_t channels : {3, 1, -1}) {
      if (shape[first] == channels) {
        return {first, first + 1, last};
      }
      if (shape[last] == channels) {
        return {last, first, first + 1};
      }
    }
  }
  fail("it is a picture, but the input is {}, not NCHW or NHWC with 1 or 3 channels; give a .npy",
       shape_text(shape));
}

size_t in_proportion(size_t extent, size_t from, size_t to) {
  const double exact = static_cast<double>(extent * to) / static_cast<double>(from);
  return static_cast<size_t>(std::max(std::lround(exact), 1L));
}

/// Half of the margin, with ties to even as in torchvision.
size_t centred(size_t outer, size_t inner) {
  return static_cast<size_t>(std::nearbyint(static_cast<double>(outer - inner) / 2));
}

Window centre_crop(Size source, Size target, double fraction) {
  const auto enlarged = [fraction](size_t extent) {
    return static_cast<size_t>(static_cast<double>(extent) / fraction);
  };
  Size resized{enlarged(target.width), enlarged(target.height)};
  if (resized.width * source.height > resized.height * source.width) {
    resized.height = resized.width * source.height / source.width;
  } else {
    resized.width = resized.height * source.width / source.height;
  }
  return {resized, centred(resized.width, target.width), centred(resized.height, target.height),
          target};
}

/// `width` and `height` are the input's, or -1.
Window choose_window(Size source, int64_t width, int64_t height, const PictureOptions& options,
                     Treatment& treatment) {
  if (width < 0 && height < 0) {
    treatment.emplace_back("kept at its own size, as the model fixes none (--shape sets one)");
    return {source, 0, 0, source};
  }
  Size target{static_cast<size_t>(std::max<int64_t>(width, 1)),
              static_cast<size_t>(std::max<int64_t>(height, 1))};
  check_picture_size(target);
  if (width < 0 || height < 0) {
    if (width < 0) {
      target.width = in_proportion(source.width, source.height, target.height);
    } else {
      target.height = in_proportion(source.height, source.width, target.width);
    }
    treatment.push_back(fmt::format("resized in proportion to {}x{}, as the model fixes one side",
                                    target.width, target.height));
    return {target, 0, 0, target};
  }
  if (options.stretch) {
    treatment.push_back(fmt::format("stretched to {}x{}", target.width, target.height));
    return {target, 0, 0, target};
  }
  const Window window = centre_crop(source, target, options.crop_fraction);
  treatment.push_back(fmt::format("resized to {}x{} and cropped to the central {}x{}",
                                  window.resized.width, window.resized.height, target.width,
                                  target.height));
  return window;
}

/// ITU-R BT.601 luma.
Picture to_grey(const Picture& colour) {
  Picture grey{.white = colour.white};
  grey.allocate(colour.size, 1);
  for (size_t i = 0; i < grey.samples.size(); ++i) {
    const uint16_t* rgb = &colour.samples[i * 3];
    const double luma = 0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2];
    grey.samples[i] = static_cast<uint16_t>(std::lround(luma));
  }
  return grey;
}

std::vector<double> per_channel(const std::vector<double>& given, const Rgb& usual, size_t channels,
                                bool bgr) {
  if (given.size() > 1 && given.size() != channels) {
    fail("--mean or --std has {} values but the input has {} channel; give one value", given.size(),
         channels);
  }
  if (!given.empty()) {
    return given.size() == 1 ? std::vector(channels, given[0]) : given;
  }
  if (channels == 1) {
    return {(usual[0] + usual[1] + usual[2]) / 3};
  }
  return {usual[bgr ? 2 : 0], usual[1], usual[bgr ? 0 : 2]};
}

std::string list_text(const std::vector<double>& values) {
  std::string text;
  for (const double value : values) {
    text += fmt::format("{}{:g}", text.empty() ? "" : ",", value);
  }
  return text;
}

struct Normalisation {
  double scale;
  std::vector<double> mean;
  std::vector<double> deviation;
};

Normalisation choose_normalisation(DType dtype, size_t channels, const PictureOptions& options,
                                   Treatment& treatment) {
  const char* order = options.bgr ? "BGR" : "RGB";
  const char* colours = channels == 1 ? "grey" : order;
  if (dtype == DType::UInt8) {
    if (options.scale || !options.mean.empty() || !options.deviation.empty()) {
      fail("the input takes uint8 pixels as they are; leave out --scale, --mean and --std");
    }
    treatment.push_back(fmt::format("{} from 0 to 255", colours));
    return {1, std::vector(channels, 0.0), std::vector(channels, 1.0)};
  }
  if (!is_float(dtype)) {
    fail("it is a picture, but the input takes {}, not floats or uint8; give a .npy",
         name_of(dtype));
  }
  Normalisation result{options.scale.value_or(1.0 / 255),
                       per_channel(options.mean, kImageNetMean, channels, options.bgr),
                       per_channel(options.deviation, kImageNetDeviation, channels, options.bgr)};
  treatment.push_back(fmt::format("{} with scale {}, mean {} and std {}", colours,
                                  options.scale ? list_text({result.scale}) : "1/255",
                                  list_text(result.mean), list_text(result.deviation)));
  return result;
}

/// Writes the picture into every item of the batch.
void fill(Tensor& tensor, const Picture& picture, bool channels_last, bool bgr,
          const Normalisation& normalisation) {
  const size_t channels = normalisation.mean.size();
  const size_t pixels = picture.size.width * picture.size.height;
  const bool is_whole = tensor.view().type() == DType::UInt8;
  for (size_t i = 0; i < tensor.count(); ++i) {
    const size_t channel = (channels_last ? i : i / pixels) % channels;
    const size_t pixel = (channels_last ? i / channels : i) % pixels;
    const size_t colour = bgr ? 2 - channel : channel;
    const double sample = picture.samples[picture.channels == 1 ? pixel : pixel * 3 + colour];
    const double scaled = sample * 255 / picture.white * normalisation.scale;
    const double value = (scaled - normalisation.mean[channel]) / normalisation.deviation[channel];
    tensor.set(i, is_whole ? std::round(value) : value);
  }
}

}  // namespace

PictureInput picture_to_input(Picture picture, DType dtype, Shape shape,
                              const PictureOptions& options) {
  const Axes axes = find_axes(shape);
  Treatment treatment;
  if (picture.had_alpha) {
    treatment.emplace_back("alpha ignored");
  }
  if (picture.orientation != 1) {
    treatment.emplace_back("turned upright as its EXIF data says");
    picture = upright(std::move(picture));
  }

  const size_t channels = shape[axes.channel] == 1 ? 1 : 3;
  if (channels < picture.channels) {
    picture = to_grey(picture);
  }
  const Window window =
      choose_window(picture.size, shape[axes.width], shape[axes.height], options, treatment);
  picture = resize(picture, window);
  const Normalisation normalisation = choose_normalisation(dtype, channels, options, treatment);

  shape[axes.channel] = static_cast<int64_t>(channels);
  shape[axes.height] = static_cast<int64_t>(picture.size.height);
  shape[axes.width] = static_cast<int64_t>(picture.size.width);
  if (shape.size() == 4 && shape[0] < 0) {
    shape[0] = 1;
    treatment.emplace_back("as a batch of 1");
  } else if (shape.size() == 4 && shape[0] > 1) {
    treatment.push_back(fmt::format("repeated to fill a batch of {}", shape[0]));
  }

  Tensor tensor(dtype, std::move(shape));
  fill(tensor, picture, axes.channels_last(), options.bgr, normalisation);
  return {std::move(tensor), std::move(treatment)};
}

}  // namespace tenon::tools
