#pragma once

#include <string>
#include <string_view>

namespace tenon::npu::qnn {

struct Chip {
  std::string name;
  std::string soc_model;  ///< Qualcomm's number for it. Empty leaves it to the device.
};

/// Takes a name such as SM8650, in either case, or a number. Throws TENON_INVALID for the rest.
Chip chip_named(std::string_view text);

/// The chip that this process runs on.
Chip this_chip();

}  // namespace tenon::npu::qnn
