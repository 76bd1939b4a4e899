cmake_minimum_required(VERSION 3.25)
project(Tenon VERSION 0.1.0 DESCRIPTION "A neural-network inference runtime" LANGUAGES C CXX)

option(TENON_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TENON_BUILD_TOOLS "Build the tenon command and benchmark_bin" ${PROJECT_IS_TOP_LEVEL})
option(TENON_BUILD_GPU "Build the GPU plugins" ON)
string(COMPARE EQUAL "${CMAKE_CROSSCOMPILING}" FALSE is_native)
option(TENON_BUILD_NPU "Build the NPU plugins" ${is_native})
option(TENON_BUILD_PYTHON "Build the Python package" OFF)
option(TENON_IMPORTERS "Read ONNX and Paddle files; without this, only .tenon files" ON)
option(TENON_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/BuildSettings.cmake)
include(GNUInstallDirs)
# Where libtenon looks for plugins.
set(TENON_INSTALL_PLUGINDIR ${CMAKE_INSTALL_LIBDIR}/tenon)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME core)

add_subdirectory(sdk)
# The tests' plugins are not installed.
block()
  set(TENON_PLUGIN_INSTALL_DIR ${TENON_INSTALL_PLUGINDIR})
  add_subdirectory(plugins)
endblock()
add_subdirectory(core)
add_subdirectory(tools/helper)
if(TENON_BUILD_TOOLS)
  add_subdirectory(tools)
endif()
if(TENON_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(TENON_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()

get_property(plugins GLOBAL PROPERTY TENON_INSTALLED_PLUGINS)
if(NOT PROJECT_IS_TOP_LEVEL)
  # An app that links Tenon::tenon needs these too, even under EXCLUDE_FROM_ALL.
  list(TRANSFORM plugins PREPEND tenon_ OUTPUT_VARIABLE plugin_targets)
  add_dependencies(tenon tenon_helper ${plugin_targets})
endif()

include(cmake/JoinedSources.cmake)
tenon_join_sources(
  tenon_core tenon_helper tenon_tools tenon_front tenon_command tenon_quantize tenon_conform
  benchmark_bin tenon_reference tenon_gpu tenon_opencl tenon_vulkan tenon_npu
  tenon_npu_onnx tenon_qnn tenon_openvino core_test differential_test reference_test)

include(cmake/PrecompiledHeaders.cmake)
tenon_use_precompiled_headers(O2
  tenon_core tenon_api tenon_helper tenon_tools tenon_quantize tenon_conform tenon_conform_suite tenon_reference
  tenon_cpu tenon_cpu_vector tenon_gpu tenon_opencl tenon_vulkan tenon_npu tenon_npu_onnx tenon_qnn
  tenon_openvino)
tenon_use_precompiled_headers(O1
  tenon_command tenon_front benchmark_bin core_test cpu_matrix_test cpu_vector_test cpu_int8_test
  differential_test reference_test)

include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  include(cmake/Packages.cmake)
endif()
