add_library(tenon_core_harness OBJECT harness.cpp)
target_link_libraries(tenon_core_harness PUBLIC tenon_core)
target_include_directories(tenon_core_harness PUBLIC ${PROJECT_SOURCE_DIR})

tenon_add_test(core
  attention_passes_test.cpp
  auto_placement_test.cpp
  binding_test.cpp
  budget_test.cpp
  builder_test.cpp
  device_tensor_test.cpp
  dim_test.cpp
  fake_system.cpp
  memory_test.cpp
  paced_plugins.cpp
  passes_test.cpp
  placement_test.cpp
  plugin_abi_test.cpp
  power_test.cpp
  proxy_plugin.cpp
  quota_test.cpp
  session_test.cpp
  tenon_file_test.cpp
  thread_team_test.cpp
  ../sdk/half_test.cpp
  ../sdk/step_builder_test.cpp)
target_link_libraries(core_test PRIVATE tenon_core_harness tenon_core)
set_source_files_properties(tenon_file_test.cpp PROPERTIES
  COMPILE_DEFINITIONS TENON_TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests")

# What TENON_IMPORTERS=OFF builds, from the objects that are already there.
tenon_add_library(tenon_without_importers ${PROJECT_SOURCE_DIR}/core/formats/no_importers.cpp)
set_target_properties(tenon_without_importers PROPERTIES
  OUTPUT_NAME tenon
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/without_importers/lib)

# A program of its own, because it replaces malloc, which the sanitizers do too.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  tenon_add_test(footprint allocation_counter.cpp fake_system.cpp footprint_test.cpp)
  target_link_libraries(footprint_test PRIVATE tenon_core_harness tenon_core)
  set_target_properties(footprint_test PROPERTIES ENABLE_EXPORTS ON)
  add_dependencies(footprint_test ${built_plugins})
endif()

add_executable(c_api_client c_api_client.c)
add_executable(cpp_api_client cpp_api_client.cpp)
foreach(client c_api_client cpp_api_client)
  target_link_libraries(${client} PRIVATE Tenon::tenon)
  set_target_properties(${client} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()

# Android's log, on the build of liblog that Debian's android-liblog-dev has for Linux.
find_path(TENON_LIBLOG_INCLUDE_DIR android/log.h PATH_SUFFIXES android)
find_library(TENON_LIBLOG log PATH_SUFFIXES android)
if(TENON_LIBLOG_INCLUDE_DIR AND TENON_LIBLOG)
  find_package(spdlog REQUIRED)
  add_executable(logcat_client logcat_client.cpp ${PROJECT_SOURCE_DIR}/core/loader/log.cpp)
  target_compile_definitions(logcat_client PRIVATE TENON_LOGCAT)
  target_include_directories(logcat_client PRIVATE ${PROJECT_SOURCE_DIR}/core)
  target_include_directories(logcat_client SYSTEM PRIVATE ${TENON_LIBLOG_INCLUDE_DIR})
  target_link_libraries(logcat_client PRIVATE Tenon::sdk spdlog::spdlog ${TENON_LIBLOG})
  set_target_properties(logcat_client PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endif()
