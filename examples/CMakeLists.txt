# This folder is also a project of its own, which builds against an installed Tenon:
#
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-examples
cmake_minimum_required(VERSION 3.19...3.25)
if(NOT TARGET Tenon::tenon)
  project(TenonExamples LANGUAGES C CXX)
  find_package(Tenon REQUIRED)
endif()
find_package(PNG REQUIRED)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(picture OBJECT picture.c)
target_link_libraries(picture PRIVATE PNG::PNG)

add_executable(classify_c classify.c)
target_link_libraries(classify_c PRIVATE Tenon::tenon picture)

add_executable(classify_cpp classify.cpp)
target_link_libraries(classify_cpp PRIVATE Tenon::tenon picture)

add_executable(chain_models chain_models.cpp)
target_link_libraries(chain_models PRIVATE Tenon::tenon)
