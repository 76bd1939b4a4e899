#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>

// jerror.h needs jpeglib.h, which needs <cstdio>.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "tools/pictures/picture.hpp"

namespace tenon::tools {
namespace {

using namespace std::string_view_literals;

constexpr int kExifMarker = JPEG_APP0 + 1;

/// libjpeg's errors end in longjmp, so all state lives here and none in the frames that it skips.
class JpegDecoder {
 public:
  JpegDecoder() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg_); }

  Picture decode(std::string_view content) {
    if (setjmp(on_failure_) != 0) {
      fail("the JPEG picture is damaged or of a rare kind ({}); copy or save it again",
           errors_.msg_code == JWRN_JPEG_EOF ? "the file is truncated" : message_.data());
    }
    jpeg_create_decompress(&jpeg_);
    jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(content.data()), content.size());
    jpeg_save_markers(&jpeg_, kExifMarker, 0xFFFF);
    jpeg_read_header(&jpeg_, TRUE);
    read_orientation();
    read_pixels();
    return std::move(picture_);
  }

 private:
  [[noreturn]] static void on_error(j_common_ptr jpeg) {
    auto& decoder = *static_cast<JpegDecoder*>(jpeg->client_data);
    jpeg->err->format_message(jpeg, decoder.message_.data());
    std::longjmp(decoder.on_failure_, 1);
  }

  /// After most warnings libjpeg would go on and invent pixels. Cameras cause the harmless ones.
  static void on_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    const bool is_harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                             code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !is_harmless) {
      on_error(jpeg);
    }
  }

  void read_orientation() {
    constexpr std::string_view kPrefix = "Exif\0\0"sv;
    for (auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(kPrefix)) {
        picture_.orientation = exif_orientation(data.substr(kPrefix.size()));
        return;
      }
    }
  }

  void read_pixels() {
    if (jpeg_.out_color_space == JCS_UNKNOWN) {
      fail("the JPEG picture is not grey, RGB or CMYK; save it as one of those");
    }
    picture_.allocate({jpeg_.image_width, jpeg_.image_height},
                      jpeg_.out_color_space == JCS_GRAYSCALE ? 1 : 3);
    jpeg_start_decompress(&jpeg_);
    row_.resize(picture_.size.width * static_cast<size_t>(jpeg_.output_components));
    while (jpeg_.output_scanline < jpeg_.output_height) {
      uint16_t* target = &picture_.samples[picture_.offset(jpeg_.output_scanline, 0)];
      JSAMPROW row = row_.data();
      jpeg_read_scanlines(&jpeg_, &row, 1);
      if (jpeg_.out_color_space == JCS_CMYK) {
        convert_cmyk_row(target);
      } else {
        std::ranges::copy(row_, target);
      }
    }
  }

  /// By Adobe's convention a JPEG stores each ink inverted: 255 is none.
  void convert_cmyk_row(uint16_t* target) const {
    for (size_t column = 0; column < picture_.size.width; ++column) {
      const JSAMPLE* inks = &row_[column * 4];
      for (size_t channel = 0; channel < 3; ++channel) {
        *target++ = static_cast<uint16_t>((inks[channel] * inks[3] + 127) / 255);
      }
    }
  }

  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf on_failure_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
  std::vector<JSAMPLE> row_;
  Picture picture_;
};

}  // namespace

Picture decode_jpeg(std::string_view content) {
  return JpegDecoder().decode(content);
}

}  // namespace tenon::tools
