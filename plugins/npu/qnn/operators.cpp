#include "operators.hpp"

#include <string>

namespace tenon::npu::qnn {
namespace {

constexpr size_t kMostAxes = 5;

std::string flaw_of(const sdk::Value& value) {
  using enum DType;
  const DType dtype = value.dtype();
  if (dtype != Float32 && dtype != Float16 && dtype != Int8 && dtype != UInt8 && dtype != Int32 && dtype != Int64 && dtype != Bool) {
    return "the HTP has no " + std::string(name_of(dtype));
  }
  if (value.count() == 0) {
    return "the HTP takes no empty tensor";
  }
  return value.rank() > kMostAxes ? "the HTP takes at most 5 axes" : "";
}

}  // namespace

sdk::Answer check_node(const sdk::Node& node) {
  std::string flaw;
  node.for_each_value([&](const sdk::Value& value) { flaw = flaw.empty() ? flaw_of(value) : flaw; });
  return flaw.empty() ? sdk::accept() : sdk::decline(flaw);
}

}  // namespace tenon::npu::qnn
