# Compiles shaders/*.comp to SPIR-V, and sets shader_sources to what embeds them in the plugin.

set(folder ${CMAKE_CURRENT_SOURCE_DIR}/shaders)
file(GLOB shaders RELATIVE ${folder} CONFIGURE_DEPENDS ${folder}/*.comp)
list(TRANSFORM shaders REPLACE "\\.comp$" "")
file(GLOB shader_includes CONFIGURE_DEPENDS ${folder}/*.glsl ${folder}/*.def)

# Each variant is a shader with one macro defined. All else varies by specialization constants.
list(APPEND shaders
  gemm_direct.HALF_MATH gemm_tiled.HALF_MATH integer_gemm.DOT_PRODUCTS concat.FEW_INPUTS
  attention.SUBGROUPS normalize_rows.SUBGROUPS reduce_reals.SUBGROUPS softmax.SUBGROUPS)

function(knows_matrices result compiler)
  execute_process(
    COMMAND ${compiler} --target-env=vulkan1.1 ${folder}/gemm_matrix.comp -o -
    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# scripts/build puts a newer glslc in the cache folder if it can. The glob has the build configured
# again when that arrives.
set(caches $ENV{HOME}/.cache)
if(NOT "$ENV{XDG_CACHE_HOME}" STREQUAL "")
  set(caches $ENV{XDG_CACHE_HOME})
endif()
file(GLOB arrived CONFIGURE_DEPENDS ${caches}/tenon/shaderc/bin/glslc)
get_filename_component(beside_glslc ${TENON_GLSLC} DIRECTORY)
find_program(TENON_MATRIX_GLSLC glslc HINTS ${beside_glslc} ${caches}/tenon/shaderc/bin
  VALIDATOR knows_matrices)
if(NOT TENON_MATRIX_GLSLC)
  message(WARNING "The Vulkan plugin is built without cooperative matrices: no glslc here knows "
    "GL_KHR_cooperative_matrix. Set TENON_MATRIX_GLSLC to a newer one.")
  list(REMOVE_ITEM shaders gemm_matrix)
endif()

set(arrays "")
set(entries "")
set(compiled "")
foreach(shader IN LISTS shaders)
  string(REPLACE "." ";" macros ${shader})
  list(POP_FRONT macros name)
  list(TRANSFORM macros PREPEND -D)
  set(compiler ${TENON_GLSLC})
  if(name STREQUAL gemm_matrix)
    set(compiler ${TENON_MATRIX_GLSLC})
  endif()
  add_custom_command(OUTPUT ${shader}.inc
    COMMAND ${compiler} --target-env=vulkan1.1 -O -Werror -mfmt=c ${macros} ${folder}/${name}.comp
            -o ${shader}.inc
    DEPENDS ${folder}/${name}.comp ${shader_includes}
    VERBATIM)
  list(APPEND compiled ${CMAKE_CURRENT_BINARY_DIR}/${shader}.inc)
  string(MAKE_C_IDENTIFIER ${shader} array)
  string(APPEND arrays "static constexpr uint32_t ${array}_code[] =\n"
    "#include \"${shader}.inc\"\n;\n")
  string(APPEND entries "{\"${shader}\", ${array}_code},\n")
endforeach()

set(embedded ${CMAKE_CURRENT_BINARY_DIR}/all_shaders.cpp)
file(CONFIGURE OUTPUT ${embedded} CONTENT "#include \"shaders.hpp\"

std::span<const tenon::vulkan::Shader> tenon::vulkan::all_shaders() {
${arrays}static constexpr Shader kShaders[] = {
${entries}};
return kShaders;
}
")
set_source_files_properties(${embedded} PROPERTIES GENERATED TRUE OBJECT_DEPENDS "${compiled}")
# The includes are listed so that they count in the plugin's build stamp.
set(shader_sources ${embedded} ${shader_includes})
set_source_files_properties(${shader_includes} PROPERTIES HEADER_FILE_ONLY TRUE)
