tenon_add_test(gpu agreement_test.cpp contest_test.cpp)
target_link_libraries(gpu_test PRIVATE tenon_conform tenon_gpu)
add_dependencies(gpu_test ${built_plugins})
set_tests_properties(gpu PROPERTIES ENVIRONMENT "${test_cache}")

add_executable(exit_client exit_client.cpp)
target_link_libraries(exit_client PRIVATE Tenon::tenon)
set_target_properties(exit_client PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

find_library(TENON_VULKAN_LOADER libvulkan.so.1)
if(TARGET tenon_vulkan AND TENON_VULKAN_LOADER)
  add_library(vulkan_proxy SHARED proxy_loader.cpp)
  target_include_directories(vulkan_proxy PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(vulkan_proxy SYSTEM PRIVATE ${TENON_VULKAN_HEADERS})
  target_compile_definitions(vulkan_proxy PRIVATE TENON_REAL_LOADER="${TENON_VULKAN_LOADER}")
  target_link_libraries(vulkan_proxy PRIVATE Tenon::sdk ${CMAKE_DL_LIBS})
  set_target_properties(vulkan_proxy PROPERTIES OUTPUT_NAME vulkan SUFFIX .so.1
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/vulkan_proxy)
endif()
