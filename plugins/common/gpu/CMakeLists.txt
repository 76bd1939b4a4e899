# What GPU plugins share: lowering a partition to dispatches, choosing among kernels, and the table.
add_library(tenon_gpu STATIC
  attention.cpp
  builder.cpp
  chains.cpp
  choice.cpp
  concat.cpp
  contest.cpp
  cumulate.cpp
  depthwise.cpp
  device_backend.cpp
  dispatch.cpp
  elementwise.cpp
  epilogue.cpp
  grid_sample.cpp
  half_range.cpp
  indexing.cpp
  integer_products.cpp
  integer_tiling.cpp
  level_epilogue.cpp
  lowering.cpp
  normalization.cpp
  operation.cpp
  packed_levels.cpp
  pad.cpp
  plugin_table.cpp
  pooling.cpp
  product.cpp
  product_shape.cpp
  products.cpp
  quantize.cpp
  reduction.cpp
  resize.cpp
  resize_taps.cpp
  sum_ending.cpp
  search.cpp
  separable.cpp
  staged_operands.cpp
  tiling.cpp
  tuner.cpp
  tuning_table.cpp
  views.cpp
  walk.cpp
  weights.cpp
  window.cpp
)
target_include_directories(tenon_gpu PUBLIC .)
target_link_libraries(tenon_gpu PUBLIC Tenon::sdk PRIVATE tenon_half_fit)
