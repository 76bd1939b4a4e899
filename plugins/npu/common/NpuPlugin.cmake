# tenon_add_npu_plugin(NAME HEADER SOURCE...) makes the plugin NAME from the shared code and a
# vendor's sources, which define tenon::npu::vendor(). HEADER is the DDK's, as it is included. It is
# looked for in TENON_<NAME>_HEADERS, where scripts/install-ddk puts it, and in the system. Without
# it there is no target.
include_guard()

function(tenon_add_npu_plugin name header)
  set(caches $ENV{HOME}/.cache)
  if(NOT "$ENV{XDG_CACHE_HOME}" STREQUAL "")
    set(caches $ENV{XDG_CACHE_HOME})
  endif()
  string(TOUPPER TENON_${name}_HEADERS headers)
  # So that the build is configured again when they arrive.
  file(GLOB arrived CONFIGURE_DEPENDS ${caches}/tenon/ddk-headers/${name}/*)
  # Headers are the same for every processor, so those of the build machine serve a cross build.
  find_path(${headers} ${header} HINTS ${caches}/tenon/ddk-headers/${name}
    PATH_SUFFIXES onnxruntime NO_CMAKE_FIND_ROOT_PATH)
  set(severity WARNING)
  if(PROJECT_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    set(severity FATAL_ERROR)
  endif()
  find_path(TENON_PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp)
  if(NOT EXISTS ${TENON_PROTOZERO_INCLUDE_DIR}/protozero/pbf_writer.hpp)
    message(${severity} "The ${name} plugin is not built: protozero is missing. Install "
      "libprotozero-dev, or set TENON_PROTOZERO_INCLUDE_DIR.")
    return()
  endif()
  if(NOT EXISTS ${${headers}}/${header})
    message(${severity} "The ${name} plugin is not built: ${header} is missing. Run "
      "scripts/install-ddk --headers ${name}, or set ${headers}.")
    return()
  endif()

  if(NOT TARGET tenon_npu)
    add_subdirectory(${CMAKE_CURRENT_FUNCTION_LIST_DIR} ${PROJECT_BINARY_DIR}/plugins/npu/common)
  endif()
  tenon_add_plugin(${name} ${ARGN})
  target_include_directories(tenon_${name} SYSTEM PRIVATE ${${headers}})
  target_compile_definitions(tenon_${name} PRIVATE TENON_VERSION="${PROJECT_VERSION}")
  target_link_libraries(tenon_${name} PRIVATE tenon_npu tenon_npu_onnx)
  # The entry point is in the static library, and nothing refers to it.
  target_link_options(tenon_${name} PRIVATE LINKER:--undefined=tenon_plugin_entry)
endfunction()
