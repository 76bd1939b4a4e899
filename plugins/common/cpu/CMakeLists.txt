add_subdirectory(vector)

# The operator layer of the CPU plugins. It knows no instruction set.
add_library(tenon_cpu STATIC
  attention.cpp
  attention_head.cpp
  backend.cpp
  banded_convs.cpp
  conv_transpose.cpp
  depthwise_conv.cpp
  derived_graph.cpp
  direct_conv.cpp
  epilogue.cpp
  int8/corrections.cpp
  int8/dense.cpp
  int8/depthwise.cpp
  int8/elementwise.cpp
  int8/ending.cpp
  int8/extremes.cpp
  int8/filters.cpp
  int8/lowering.cpp
  int8/product.cpp
  int8/unsigned_levels.cpp
  int8/windows.cpp
  int8/winograd.cpp
  int8/zero_points.cpp
  lowering.cpp
  mat_mul.cpp
  narrow_conv.cpp
  narrowing.cpp
  panels.cpp
  product.cpp
  recurrent.cpp
  widening.cpp
  winograd_conv.cpp)
target_include_directories(tenon_cpu PUBLIC .)
target_link_libraries(tenon_cpu PUBLIC tenon_cpu_vector tenon_strided Tenon::sdk PRIVATE tenon_half_fit)
