#pragma once

#include <cstdio>

namespace tenon::npu::qnn {

/// Qualcomm's emulator prints a line to standard output as it loads, which would spoil an app's
/// own output. While a filter lives, standard output is held back; then all but that line is passed
/// on. Other threads' stdio calls wait meanwhile.
class BannerFilter {
 public:
  BannerFilter();
  ~BannerFilter();
  BannerFilter(const BannerFilter&) = delete;
  BannerFilter& operator=(const BannerFilter&) = delete;

 private:
  int original_;
  FILE* held_;
};

}  // namespace tenon::npu::qnn
