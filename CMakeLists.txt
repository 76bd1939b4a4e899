cmake_minimum_required(VERSION 3.25)
project(Tenon VERSION 0.1.0 DESCRIPTION "A neural-network inference runtime" LANGUAGES C CXX)

option(TENON_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TENON_BUILD_TOOLS "Build the tenon command" ON)
option(TENON_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/BuildSettings.cmake)

add_subdirectory(sdk)
add_subdirectory(plugins)
add_subdirectory(core)
if(TENON_BUILD_TOOLS)
  add_subdirectory(tools)
endif()
if(TENON_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
