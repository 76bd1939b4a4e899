// JSON values. Only json.cpp includes the JSON library, which is slow to compile.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

namespace tenon::tools {

/// An immutable value, null by default. Objects keep their keys in order.
class Json {
 public:
  using Fields = std::initializer_list<std::pair<const char*, Json>>;

  Json();
  Json(bool value);
  Json(int64_t value);
  Json(double value);  ///< NaN and infinities are written as null.
  Json(const char* text) : Json(std::string(text)) {}
  Json(const std::string& text);  ///< Bytes that are not UTF-8 are written as U+FFFD.
  Json(const std::vector<Json>& items);

  template <std::integral T>
  Json(T value) : Json(static_cast<int64_t>(value)) {}

  template <typename T>
  Json(const std::vector<T>& items) : Json(std::vector<Json>(items.begin(), items.end())) {}

  static Json object(Fields fields);
  static Json parse(const std::string& text);

  /// This object with more fields.
  Json with(Fields fields) const;

  /// Null for a key that is absent. Null in turn reads as empty, zero or false below.
  Json operator[](const char* key) const;
  std::vector<Json> items() const;
  std::vector<std::string> texts() const;
  std::string text() const;
  double number() const;
  size_t count() const { return static_cast<size_t>(number()); }
  bool is_true() const;

  std::string dump() const;

 private:
  using Value = std::shared_ptr<const nlohmann::ordered_json>;

  explicit Json(Value value) : value_(std::move(value)) {}

  Value value_;
};

/// Replaces bytes that are not UTF-8 with U+FFFD.
inline std::string as_utf8(const std::string& text) {
  return Json::parse(Json(text).dump()).text();
}

}  // namespace tenon::tools
