# One library that takes its fault from its file's name. The tests copy it under each name of
# faults.def.
set(TENON_PLUGIN_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
tenon_add_plugin(faultless node_faults.cpp plugin_faults.cpp)
target_compile_definitions(tenon_faultless PRIVATE
  TENON_REFERENCE="$<TARGET_FILE:tenon_reference>")
target_link_libraries(tenon_faultless PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(tenon_faultless tenon_reference)
