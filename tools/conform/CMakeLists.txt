# Draws test graphs and compares any plugin with reference on them.
add_library(tenon_conform STATIC
  accuracy.cpp
  data.cpp
  draft.cpp
  expectation.cpp
  generator.cpp
  interpreter.cpp
  judge.cpp
  noise.cpp
  patterns_formulas.cpp
  patterns_layers.cpp
  proposal.cpp
  recipes_arithmetic.cpp
  recipes_control.cpp
  recipes_movement.cpp
  recipes_spatial.cpp
  subject.cpp)
target_include_directories(tenon_conform PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(tenon_conform PUBLIC tenon_core)
# Its programs link the core statically, so there is no libtenon for plugins to lie beside.
set_source_files_properties(subject.cpp PROPERTIES
  COMPILE_DEFINITIONS TENON_BUILT_PLUGINS="${TENON_PLUGIN_OUTPUT_DIRECTORY}")

add_subdirectory(contract)

add_executable(tenon_operator_docs operator_docs.cpp)
target_link_libraries(tenon_operator_docs PRIVATE tenon_conform)
