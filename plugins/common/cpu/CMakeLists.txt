add_subdirectory(vector)

# The operator layer of the CPU plugins. It knows no instruction set.
add_library(tenon_cpu STATIC
  attention.cpp
  attention_head.cpp
  banded_convs.cpp
  conv_transpose.cpp
  depthwise_conv.cpp
  direct_conv.cpp
  epilogue.cpp
  lowering.cpp
  mat_mul.cpp
  narrow_conv.cpp
  panels.cpp
  product.cpp
  recurrent.cpp
  widening.cpp
  winograd_conv.cpp)
target_include_directories(tenon_cpu PUBLIC .)
target_link_libraries(tenon_cpu PUBLIC tenon_cpu_vector Tenon::sdk)
