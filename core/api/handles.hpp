// What the files of the C API share: handles, argument checks, and exceptions turned into errors.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include <tenon/tenon.h>

#include "graph/errors.hpp"
#include "schedule/model.hpp"

struct tenon_report {
  std::string json;
};

struct tenon_model {
  std::shared_ptr<const tenon::core::Model> model;
  std::vector<tenon_tensor> inputs;
  std::vector<tenon_tensor> outputs;
};

namespace tenon::api {

/// For the exception that is being handled.
tenon_error* current_error() noexcept;

template <typename Body>
tenon_error* guarded(const Body& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (...) {
    return current_error();
  }
}

template <typename T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) {
    throw core::invalid("the argument `{}` is null", name);
  }
  return pointer;
}

/// Stores what `make` returns, or null if it throws.
template <typename T, typename Make>
tenon_error* create(T** result, const Make& make) noexcept {
  return guarded([&] {
    *required(result, "result") = nullptr;
    *result = make();
  });
}

inline const tenon_tensor* element(std::span<const tenon_tensor> tensors, size_t index) {
  return index < tensors.size() ? &tensors[index] : nullptr;
}

template <typename T>
std::span<const T> given(const T* items, size_t count, const char* name = "inputs") {
  return {count == 0 ? items : required(items, name), count};
}

}  // namespace tenon::api
