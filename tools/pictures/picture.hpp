// Decoded pictures. The decoders fail with a message on any damage to the pixels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tools/failure.hpp"

namespace tenon::tools {

struct Size {
  size_t width = 0;
  size_t height = 0;

  bool operator==(const Size&) const = default;
};

/// Fails for a picture too large to be worth its memory, before any is taken.
inline void check_picture_size(Size size) {
  constexpr size_t kMaxPixels = 128'000'000;
  if (size.height != 0 && size.width > kMaxPixels / size.height) {
    fail("a picture of {}x{} is over the limit of {} megapixels; make it smaller", size.width,
         size.height, kMaxPixels / 1'000'000);
  }
}

struct Picture {
  Size size;
  size_t channels = 0;   ///< 1 for grey, 3 for RGB.
  uint16_t white = 255;  ///< 255 or 65535.
  bool had_alpha = false;
  int orientation = 1;            ///< EXIF's code for how the stored rows are to be shown.
  std::vector<uint16_t> samples;  ///< By row, column and channel.

  /// Sets the size, and makes room for its samples.
  void allocate(Size new_size, size_t new_channels) {
    check_picture_size(new_size);
    size = new_size;
    channels = new_channels;
    samples.assign(size.width * size.height * channels, 0);
  }

  size_t offset(size_t row, size_t column) const { return (row * size.width + column) * channels; }
};

inline bool is_png(std::string_view content) {
  return content.starts_with("\x89PNG");
}

inline bool is_jpeg(std::string_view content) {
  return content.starts_with("\xff\xd8\xff");
}

/// Alpha, gamma and colour profiles are ignored, as in the loaders that models are trained with.
Picture decode_png(std::string_view content);
Picture decode_jpeg(std::string_view content);

/// The orientation, 1 to 8, in a block of EXIF data; 1 if it has none or is damaged.
int exif_orientation(std::string_view exif);

/// The picture as a viewer shows it.
Picture upright(Picture picture);

/// A part of a picture as it would be at another size.
struct Window {
  Size resized;
  size_t left = 0;
  size_t top = 0;
  Size size;
};

/// Resamples with a triangle filter that widens when shrinking, like Pillow's BILINEAR.
Picture resize(const Picture& picture, const Window& window);

}  // namespace tenon::tools
