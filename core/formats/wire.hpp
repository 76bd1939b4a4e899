// Protobuf fields, read with their wire types checked, which protozero leaves to assertions.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <protozero/pbf_reader.hpp>

namespace tenon::core {

/// Steps through a message's fields. Anything malformed throws a protozero::exception.
class Fields {
 public:
  explicit Fields(std::string_view message) : reader_(message.data(), message.size()) {}

  /// Moves on, whether or not the current field was read.
  bool next() {
    if (is_unread_) {
      reader_.skip();
    }
    is_unread_ = reader_.next();
    return is_unread_;
  }

  uint32_t number() const { return reader_.tag(); }

  int64_t integer() { return take(Wire::varint).get_int64(); }

  std::string_view bytes() {
    const protozero::data_view view = take(Wire::length_delimited).get_view();
    return {view.data(), view.size()};
  }

  /// A repeated field may be packed or not.
  void append_to(std::vector<int64_t>& values) {
    if (!is_packed()) {
      values.push_back(integer());
      return;
    }
    const std::string_view packed = bytes();
    const char* const end = packed.data() + packed.size();
    for (const char* at = packed.data(); at != end;) {
      values.push_back(static_cast<int64_t>(protozero::decode_varint(&at, end)));
    }
  }

  void append_to(std::vector<float>& values) {
    if (!is_packed()) {
      values.push_back(take(Wire::fixed32).get_float());
      return;
    }
    const auto packed = take(Wire::length_delimited).get_packed_float();
    values.insert(values.end(), packed.begin(), packed.end());
  }

  void append_to(std::vector<double>& values) {
    if (!is_packed()) {
      values.push_back(take(Wire::fixed64).get_double());
      return;
    }
    const auto packed = take(Wire::length_delimited).get_packed_double();
    values.insert(values.end(), packed.begin(), packed.end());
  }

  bool is_packed() const { return reader_.wire_type() == Wire::length_delimited; }

 private:
  using Wire = protozero::pbf_wire_type;

  protozero::pbf_reader& take(Wire expected) {
    if (reader_.wire_type() != expected) {
      throw protozero::unknown_pbf_wire_type_exception();
    }
    is_unread_ = false;
    return reader_;
  }

  protozero::pbf_reader reader_;
  bool is_unread_ = false;
};

}  // namespace tenon::core
