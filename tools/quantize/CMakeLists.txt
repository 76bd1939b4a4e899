# Post-training quantization. It rewrites graphs, which the apps' API cannot, so it links the core.
add_library(tenon_quantize STATIC
  assignment.cpp
  calibrated_graph.cpp
  calibration.cpp
  encodings.cpp
  histogram.cpp
  input_means.cpp
  measurement.cpp
  quantizer.cpp
  ranges.cpp
  rewrite.cpp
  runner.cpp
  search.cpp
  units.cpp
  weights.cpp)
target_link_libraries(tenon_quantize PUBLIC tenon_tools PRIVATE tenon_core)
