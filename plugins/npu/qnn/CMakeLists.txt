if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.19...3.25)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "")
  project(qnn VERSION 0.1.0 LANGUAGES CXX)
  find_package(TenonSDK 1.0 REQUIRED)
endif()

include(../common/NpuPlugin.cmake)
tenon_add_npu_plugin(qnn onnxruntime_c_api.h
  banner.cpp chips.cpp compiler.cpp operand_order.cpp operators.cpp plugin.cpp qairt_version.cpp
  runtime.cpp saturation.cpp session.cpp)
if(TARGET tenon_qnn)
  target_include_directories(tenon_qnn SYSTEM PRIVATE ${TENON_PROTOZERO_INCLUDE_DIR})
  # ONNX Runtime keeps the address of the plugin's log function for as long as the process lives.
  target_link_options(tenon_qnn PRIVATE LINKER:-z,nodelete)
endif()
