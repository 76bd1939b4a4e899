tenon_add_plugin(reference
  attention.cpp
  binary.cpp
  elements.cpp
  indexing.cpp
  levels.cpp
  linear_algebra.cpp
  movement.cpp
  normalization.cpp
  plugin.cpp
  pooling.cpp
  products.cpp
  recurrent.cpp
  reduction.cpp
  resize.cpp
  sampling.cpp
  selection.cpp
  sources.cpp
  unary.cpp
  walk.cpp
  window.cpp)

# Results must not depend on whether the target can fuse a multiplication with an addition.
target_compile_options(tenon_reference PRIVATE -ffp-contract=off)
