find_path(TENON_FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
find_program(TENON_FLATC flatc REQUIRED)

# Made while configuring, so that the linter finds it in a tree that has not been built.
set(generated ${PROJECT_BINARY_DIR}/generated)
execute_process(
  COMMAND ${TENON_FLATC} --cpp --scoped-enums -o ${generated}/staged tenon/schema.fbs
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMAND_ERROR_IS_FATAL ANY)
configure_file(${generated}/staged/schema_generated.h ${generated}/formats/tenon/schema_generated.h
               COPYONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tenon/schema.fbs)

set(schema_sources
  tenon/graph_reader.cpp
  tenon/graph_writer.cpp
  tenon/reader.cpp
  tenon/writer.cpp)
set_source_files_properties(${schema_sources} TARGET_DIRECTORY tenon_core PROPERTIES
  COMPILE_OPTIONS -isystem${generated})
target_include_directories(tenon_core SYSTEM PRIVATE ${TENON_FLATBUFFERS_INCLUDE_DIR})
target_sources(tenon_core PRIVATE
  mapped_file.cpp
  recognition.cpp
  source.cpp
  staged_file.cpp
  tenon/container.cpp
  ${schema_sources})

if(NOT TENON_IMPORTERS)
  target_sources(tenon_core PRIVATE no_importers.cpp)
  return()
endif()

find_path(TENON_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
target_include_directories(tenon_core SYSTEM PRIVATE ${TENON_PROTOZERO_INCLUDE_DIR})
target_link_libraries(tenon_core PRIVATE nlohmann_json::nlohmann_json)

target_sources(tenon_core PRIVATE
  axes.cpp
  body.cpp
  einsum.cpp
  importers.cpp
  movement.cpp
  normalization.cpp
  onnx/call.cpp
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
  onnx/subgraph.cpp
  onnx/tensor_reader.cpp
  onnx/window.cpp
  paddle/boxes.cpp
  paddle/call.cpp
  paddle/desc_reader.cpp
  paddle/importer.cpp
  paddle/lower_activation.cpp
  paddle/lower_arithmetic.cpp
  paddle/lower_array.cpp
  paddle/lower_boxes.cpp
  paddle/lower_control.cpp
  paddle/lower_convolution.cpp
  paddle/lower_indexing.cpp
  paddle/lower_linear.cpp
  paddle/lower_movement.cpp
  paddle/lower_normalization.cpp
  paddle/lower_pooling.cpp
  paddle/lower_quantization.cpp
  paddle/lower_recurrent.cpp
  paddle/lower_reduction.cpp
  paddle/lower_sampling.cpp
  paddle/lower_shape.cpp
  paddle/lower_source.cpp
  paddle/lower_suppression.cpp
  paddle/pir_reader.cpp
  paddle/pir_table.cpp
  paddle/program.cpp
  paddle/rules.cpp
  paddle/scope.cpp
  paddle/unfreezing.cpp
  paddle/weights.cpp
  paddle/window.cpp
  resampling.cpp
  sliding_window.cpp
  var.cpp)
