#include "picture.h"

#include <png.h>
#include <stdio.h>
#include <stdlib.h>

int read_picture(const char* path, float planes[PICTURE_FLOATS]) {
  static const float mean[3] = {0.485f, 0.456f, 0.406f};
  static const float deviation[3] = {0.229f, 0.224f, 0.225f};

  png_image image = {.version = PNG_IMAGE_VERSION};
  png_byte* pixels = NULL;
  if (png_image_begin_read_from_file(&image, path)) {
    image.format = PNG_FORMAT_RGB;
    pixels = calloc(image.height, 3 * (size_t)image.width);
  }
  if (pixels == NULL || !png_image_finish_read(&image, NULL, pixels, 0, NULL)) {
    fprintf(stderr, "error: cannot read \"%s\" as a PNG file: %s\n", path, image.message);
    png_image_free(&image);
    free(pixels);
    return 0;
  }

  const size_t side = image.width < image.height ? image.width : image.height;
  for (size_t channel = 0; channel < 3; ++channel) {
    for (size_t y = 0; y < PICTURE_SIDE; ++y) {
      for (size_t x = 0; x < PICTURE_SIDE; ++x) {
        const size_t row = (image.height - side) / 2 + y * side / PICTURE_SIDE;
        const size_t column = (image.width - side) / 2 + x * side / PICTURE_SIDE;
        const float level = (float)pixels[(row * image.width + column) * 3 + channel] / 255;
        *planes++ = (level - mean[channel]) / deviation[channel];
      }
    }
  }
  free(pixels);
  return 1;
}
