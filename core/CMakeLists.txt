find_package(fmt REQUIRED)

# Everything behind the API. Tests and the graph generator link it; apps link libtenon.
add_library(tenon_core STATIC
  graph/builder.cpp
  graph/builder_control.cpp
  graph/dim.cpp
  graph/dim_evaluation.cpp
  graph/dim_functions.cpp
  graph/folding.cpp
  graph/graph.cpp
  graph/rule_context.cpp
  graph/shape_rules.cpp
  graph/shape_rules_movement.cpp
  graph/shape_rules_spatial.cpp
  graph/shortcuts.cpp
  graph/signature.cpp
  graph/size_arithmetic.cpp
  graph/tensor.cpp
  memory/buffer.cpp)
target_include_directories(tenon_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tenon_core PUBLIC Tenon::sdk fmt::fmt)

add_subdirectory(formats)
