# Writes a partition as an ONNX model. Its users include "onnx/writer.hpp".
add_library(tenon_npu_onnx STATIC
  builder.cpp
  elementwise.cpp
  levels.cpp
  movement.cpp
  products.cpp
  proto.cpp
  reduction.cpp
  spatial.cpp
  writer.cpp
)
set_target_properties(tenon_npu_onnx PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(tenon_npu_onnx INTERFACE ..)
target_include_directories(tenon_npu_onnx SYSTEM PRIVATE ${TENON_PROTOZERO_INCLUDE_DIR})
target_compile_features(tenon_npu_onnx PUBLIC cxx_std_20)
target_link_libraries(tenon_npu_onnx PUBLIC Tenon::sdk)
