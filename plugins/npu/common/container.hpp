// A vendor's program as it is cached and saved. Vendors' loaders may crash on a program that is
// damaged or meant for something else, so the container says what it is for, under a checksum.
#pragma once

#include <string>
#include <string_view>

#include "driver.hpp"

namespace tenon::npu {

/// `model` is the digest of the ONNX model that `program` was compiled from.
std::string make_container(const Platform& platform, std::string_view model,
                           std::string_view program);

/// The program inside. Throws TENON_STALE_BLOB, with the difference, unless it is intact and was
/// made for `platform` and `model`.
std::string_view open_container(std::string_view container, const Platform& platform,
                                std::string_view model);

}  // namespace tenon::npu
