add_library(tenon_npu_onnx INTERFACE)
target_include_directories(tenon_npu_onnx INTERFACE ..)
