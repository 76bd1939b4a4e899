# A vendor's project without C++. The tests build it against an installed SDK.
cmake_minimum_required(VERSION 3.19...3.25)
project(plain LANGUAGES C)

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)

find_package(TenonSDK 1.0 REQUIRED)
tenon_add_plugin(plain plugin.c)
