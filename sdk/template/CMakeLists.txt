cmake_minimum_required(VERSION 3.19...3.25)
# The project's name is the plugin's: users ask for it with `--backend example`.
project(example VERSION 0.1.0 LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

find_package(TenonSDK 1.0 REQUIRED)

# The target is tenon_example, and the library libtenon_example.so.
tenon_add_plugin(${PROJECT_NAME} plugin.cpp)
target_compile_features(tenon_${PROJECT_NAME} PRIVATE cxx_std_20)
target_compile_definitions(tenon_${PROJECT_NAME} PRIVATE
  PLUGIN_NAME="${PROJECT_NAME}" PLUGIN_VERSION="${PROJECT_VERSION}")
