#include "tools/command/json.hpp"

#include <nlohmann/json.hpp>

namespace tenon::tools {
namespace {

using nlohmann::ordered_json;

std::shared_ptr<const ordered_json> hold(ordered_json value) {
  return std::make_shared<const ordered_json>(std::move(value));
}

}  // namespace

Json::Json() : value_(hold(nullptr)) {}
Json::Json(bool value) : value_(hold(value)) {}
Json::Json(int64_t value) : value_(hold(value)) {}
Json::Json(double value) : value_(hold(value)) {}
Json::Json(const std::string& text) : value_(hold(text)) {}

Json::Json(const std::vector<Json>& items) {
  ordered_json array = ordered_json::array();
  for (const Json& item : items) {
    array.push_back(*item.value_);
  }
  value_ = hold(std::move(array));
}

Json Json::object(Fields fields) {
  return Json(hold(ordered_json::object())).with(fields);
}

Json Json::parse(const std::string& text) {
  return Json(hold(ordered_json::parse(text)));
}

Json Json::with(Fields fields) const {
  ordered_json object = *value_;
  for (const auto& [key, field] : fields) {
    object[key] = *field.value_;
  }
  return Json(hold(std::move(object)));
}

Json Json::operator[](const char* key) const {
  const auto found = value_->find(key);
  return found == value_->end() ? Json() : Json(Value(value_, &*found));
}

std::vector<Json> Json::items() const {
  std::vector<Json> result;
  for (const ordered_json& item : *value_) {
    result.push_back(Json(Value(value_, &item)));
  }
  return result;
}

std::vector<std::string> Json::texts() const {
  std::vector<std::string> result;
  for (const ordered_json& item : *value_) {
    result.push_back(item.get<std::string>());
  }
  return result;
}

std::string Json::text() const {
  return value_->is_null() ? "" : value_->get<std::string>();
}

double Json::number() const {
  return value_->is_null() ? 0 : value_->get<double>();
}

bool Json::is_true() const {
  return value_->is_boolean() && value_->get<bool>();
}

std::string Json::dump() const {
  return value_->dump(2, ' ', false, ordered_json::error_handler_t::replace);
}

}  // namespace tenon::tools
