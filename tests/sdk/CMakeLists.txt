set(TENON_PLUGIN_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)

# Compiling it is the test.
add_library(tenon_abi_layout OBJECT abi_layout.c)
target_link_libraries(tenon_abi_layout PRIVATE Tenon::sdk)

# This gives scripts/lint a command for the template. The tests build it as a vendor does.
add_library(tenon_template OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/sdk/template/plugin.cpp)
target_link_libraries(tenon_template PRIVATE Tenon::sdk)
target_compile_definitions(tenon_template PRIVATE PLUGIN_NAME="example" PLUGIN_VERSION="0")

tenon_add_plugin(frozen plain_c/plugin.c)
target_include_directories(tenon_frozen BEFORE PRIVATE abi_1_0)
target_compile_definitions(tenon_frozen PRIVATE PLUGIN_NAME="frozen")

add_library(tenon_plain_inside OBJECT plain_c/plugin.c)
target_link_libraries(tenon_plain_inside PRIVATE Tenon::sdk)
target_compile_definitions(tenon_plain_inside PRIVATE tenon_plugin_entry=plain_entry)

function(tenon_add_other_version name major minor is_longer)
  tenon_add_plugin(${name} other_version.c $<TARGET_OBJECTS:tenon_plain_inside>)
  target_compile_definitions(tenon_${name} PRIVATE _DEFAULT_SOURCE
    PLUGIN_NAME="${name}" CLAIMED_MAJOR=${major} CLAIMED_MINOR=${minor} IS_LONGER=${is_longer})
endfunction()

tenon_add_other_version(older_minor TENON_ABI_MAJOR 0 0)
tenon_add_other_version(newer_minor TENON_ABI_MAJOR "(TENON_ABI_MINOR+1)" 1)
tenon_add_other_version(older_major "(TENON_ABI_MAJOR-1)" 9 0)
tenon_add_other_version(newer_major "(TENON_ABI_MAJOR+1)" 0 1)

tenon_add_plugin(primitives primitives.c)
target_compile_definitions(tenon_primitives PRIVATE
  REFERENCE_LIBRARY="$<TARGET_FILE:tenon_reference>")
target_link_libraries(tenon_primitives PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(tenon_primitives tenon_reference)
