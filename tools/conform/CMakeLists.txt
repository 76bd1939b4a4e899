# Draws test graphs and compares any plugin with reference on them.
add_library(tenon_conform STATIC
  accuracy.cpp
  data.cpp
  draft.cpp
  expectation.cpp
  generator.cpp
  interpreter.cpp
  judge.cpp
  levels.cpp
  noise.cpp
  patterns_formulas.cpp
  patterns_layers.cpp
  proposal.cpp
  quantized.cpp
  recipes_arithmetic.cpp
  recipes_control.cpp
  recipes_movement.cpp
  recipes_spatial.cpp
  subject.cpp)
target_include_directories(tenon_conform PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(tenon_conform PUBLIC tenon_core)

add_subdirectory(contract)

# What `tenon conform` runs. Its headers, catalogue.hpp and proctor.hpp, include none of the core's.
add_library(tenon_conform_suite STATIC aims.cpp catalogue.cpp entry_drawing.cpp proctor.cpp)
target_link_libraries(tenon_conform_suite PRIVATE tenon_conform)

add_executable(tenon_operator_docs operator_docs.cpp)
target_link_libraries(tenon_operator_docs PRIVATE tenon_conform)
