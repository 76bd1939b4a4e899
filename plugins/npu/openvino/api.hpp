// OpenVINO's C API, opened at run time.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <openvino/c/openvino.h>

#include <tenon/plugin.h>

#include "ddk_library.hpp"

namespace tenon::npu::openvino {

// No call here takes an element type, whose codes have changed between releases.
#define TENON_OPENVINO_FUNCTIONS(X)              \
  X(ov_compiled_model_create_infer_request)      \
  X(ov_compiled_model_export_model)              \
  X(ov_compiled_model_free)                      \
  X(ov_core_compile_model)                       \
  X(ov_core_create)                              \
  X(ov_core_free)                                \
  X(ov_core_get_property)                        \
  X(ov_core_import_model)                        \
  X(ov_core_read_model_from_memory_buffer)       \
  X(ov_core_set_property)                        \
  X(ov_free)                                     \
  X(ov_get_error_info)                           \
  X(ov_get_last_err_msg)                         \
  X(ov_infer_request_free)                       \
  X(ov_infer_request_get_input_tensor_by_index)  \
  X(ov_infer_request_get_output_tensor_by_index) \
  X(ov_infer_request_infer)                      \
  X(ov_model_free)                               \
  X(ov_tensor_data)                              \
  X(ov_tensor_free)                              \
  X(ov_tensor_get_byte_size)

struct Api {
  /// Throws TENON_UNSUPPORTED if the library is too old.
  explicit Api(const DdkLibrary& library);

  /// Unless `status` is success, throws `failure` with `doing` and OpenVINO's words.
  void check(ov_status_e status, tenon_status failure, std::string_view doing) const;

  std::string version;  ///< As "OpenVINO 2026.5.1-" and the build.

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name.
#define TENON_DECLARE(name) decltype(&::name) name = nullptr;
  TENON_OPENVINO_FUNCTIONS(TENON_DECLARE)
#undef TENON_DECLARE
};

/// Opens the DDK at the first call that finds it. Throws TENON_UNSUPPORTED with what to install.
const Api& api();

/// An object of OpenVINO's, with the function that frees it.
template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

}  // namespace tenon::npu::openvino
