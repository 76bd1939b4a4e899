find_path(TENON_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
target_include_directories(tenon_core SYSTEM PRIVATE ${TENON_PROTOZERO_INCLUDE_DIR})

set(sources
  mapped_file.cpp
  onnx/axes.cpp
  onnx/body.cpp
  onnx/call.cpp
  onnx/einsum.cpp
  onnx/importer.cpp
  onnx/lower_attention.cpp
  onnx/lower_control.cpp
  onnx/lower_convolution.cpp
  onnx/lower_elementwise.cpp
  onnx/lower_fused.cpp
  onnx/lower_indexing.cpp
  onnx/lower_integer_product.cpp
  onnx/lower_linear.cpp
  onnx/lower_movement.cpp
  onnx/lower_normalization.cpp
  onnx/lower_pooling.cpp
  onnx/lower_quantization.cpp
  onnx/lower_recurrent.cpp
  onnx/lower_reduction.cpp
  onnx/lower_retired.cpp
  onnx/lower_sampling.cpp
  onnx/lower_sequence.cpp
  onnx/lower_shape.cpp
  onnx/lower_signal.cpp
  onnx/lower_source.cpp
  onnx/lower_text.cpp
  onnx/preparation.cpp
  onnx/quantized.cpp
  onnx/reader.cpp
  onnx/rules.cpp
  onnx/scope.cpp
  onnx/tensor_reader.cpp
  onnx/window.cpp
  recognition.cpp
  source.cpp
  var.cpp)
target_sources(tenon_core PRIVATE ${sources})

# The lowerings are much code that runs once, so they are compiled for size.
list(FILTER sources INCLUDE REGEX "lower_|einsum|var")
set_source_files_properties(${sources} TARGET_DIRECTORY tenon_core
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
