if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.19...3.25)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "")
  project(openvino VERSION 0.1.0 LANGUAGES CXX)
  find_package(TenonSDK 1.0 REQUIRED)
endif()

include(../common/NpuPlugin.cmake)
tenon_add_npu_plugin(openvino openvino/c/openvino.h
  api.cpp core.cpp devices.cpp executable.cpp operators.cpp plugin.cpp)
