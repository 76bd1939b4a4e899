# What GPU plugins share: lowering a partition to dispatches, and choosing among kernels.
add_library(tenon_gpu STATIC
  builder.cpp
  chains.cpp
  choice.cpp
  concat.cpp
  cumulate.cpp
  dispatch.cpp
  elementwise.cpp
  epilogue.cpp
  half_range.cpp
  indexing.cpp
  integer_products.cpp
  integer_tiling.cpp
  level_epilogue.cpp
  depthwise.cpp
  lowering.cpp
  product.cpp
  product_shape.cpp
  products.cpp
  tiling.cpp
  contest.cpp
  tuner.cpp
  tuning_table.cpp
  weights.cpp
  window.cpp
  operation.cpp
  packed_levels.cpp
  pad.cpp
  quantize.cpp
  sum_ending.cpp
  views.cpp
  walk.cpp
)
target_include_directories(tenon_gpu PUBLIC .)
target_link_libraries(tenon_gpu PUBLIC Tenon::sdk)
