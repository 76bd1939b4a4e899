#include <csetjmp>
#include <cstring>
#include <string>

#include <png.h>

#include "tools/pictures/picture.hpp"

namespace tenon::tools {
namespace {

/// libpng reports errors with longjmp, so all state lives here and none in the frames that it
/// skips.
class PngDecoder {
 public:
  explicit PngDecoder(std::string_view content)
      : unread_(content),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info_(png_create_info_struct(png_)) {}
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Picture decode() {
    if (info_ == nullptr) {
      fail("libpng could not start");
    }
    if (setjmp(png_jmpbuf(png_)) != 0) {
      fail("the PNG picture is damaged ({}); copy or save it again", error_);
    }
    png_set_read_fn(png_, this, on_read);
    png_read_info(png_, info_);
    read_pixels();
    png_read_end(png_, info_);
    read_orientation();
    return std::move(picture_);
  }

 private:
  static void on_error(png_structp png, const char* message) {
    static_cast<PngDecoder*>(png_get_error_ptr(png))->error_ = message;
    png_longjmp(png, 1);
  }

  /// Warnings are about chunks that do not affect the pixels.
  static void on_warning(png_structp /*png*/, const char* /*message*/) {}

  static void on_read(png_structp png, png_bytep target, size_t count) {
    std::string_view& unread = static_cast<PngDecoder*>(png_get_io_ptr(png))->unread_;
    if (unread.size() < count) {
      png_error(png, "the file is truncated");
    }
    std::memcpy(target, unread.data(), count);
    unread.remove_prefix(count);
  }

  void read_pixels() {
    const int colour_type = png_get_color_type(png_, info_);
    picture_.had_alpha =
        (colour_type & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(png_, info_, PNG_INFO_tRNS) != 0;
    picture_.white = png_get_bit_depth(png_, info_) == 16 ? 65535 : 255;
    picture_.allocate({png_get_image_width(png_, info_), png_get_image_height(png_, info_)},
                      (colour_type & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1);

    // Every kind of PNG becomes little-endian 16-bit grey or RGB.
    png_set_expand_16(png_);
    png_set_strip_alpha(png_);
    png_set_swap(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    if (png_get_rowbytes(png_, info_) != picture_.offset(1, 0) * sizeof(uint16_t)) {
      png_error(png_, "its rows have an unexpected size");
    }
    for (int pass = 0; pass < passes; ++pass) {
      for (size_t row = 0; row < picture_.size.height; ++row) {
        uint16_t* samples = &picture_.samples[picture_.offset(row, 0)];
        png_read_row(png_, reinterpret_cast<png_bytep>(samples), nullptr);
      }
    }
    if (picture_.white == 255) {
      for (uint16_t& sample : picture_.samples) {
        sample >>= 8;
      }
    }
  }

  void read_orientation() {
    png_uint_32 bytes = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png_, info_, &bytes, &exif) != 0) {
      picture_.orientation = exif_orientation({reinterpret_cast<const char*>(exif), bytes});
    }
  }

  std::string_view unread_;
  std::string error_;
  Picture picture_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

Picture decode_png(std::string_view content) {
  return PngDecoder(content).decode();
}

}  // namespace tenon::tools
