find_package(doctest REQUIRED)

# Tests spend their time in the libraries under test, so their own code is built for a quick build.
add_compile_options($<$<CONFIG:Release>:-O1>)

add_library(tenon_test_main OBJECT main.cpp)
target_link_libraries(tenon_test_main PUBLIC doctest::doctest)
target_compile_definitions(tenon_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_include_directories(tenon_test_main PUBLIC ${PROJECT_SOURCE_DIR})

# tenon_add_test(NAME SOURCE...) makes the doctest program build/tests/NAME_test, which ctest runs.
function(tenon_add_test name)
  add_executable(${name}_test ${ARGN})
  target_link_libraries(${name}_test PRIVATE tenon_test_main Tenon::sdk)
  set_target_properties(${name}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

# Tests keep out of the user's cache. Theirs lasts, so that kernels are not compiled in each run.
set(caches $ENV{HOME}/.cache)
if(DEFINED ENV{XDG_CACHE_HOME})
  set(caches $ENV{XDG_CACHE_HOME})
endif()
set(test_cache TENON_CACHE_DIR=${caches}/tenon/test-backends)

set(built_plugins "")
foreach(plugin tenon_reference tenon_x86_cpu tenon_arm_cpu tenon_opencl)
  if(TARGET ${plugin})
    list(APPEND built_plugins ${plugin})
  endif()
endforeach()

add_subdirectory(core)
add_subdirectory(sdk)
add_subdirectory(isolation)
if(TENON_BUILD_TOOLS)
  add_subdirectory(reference)
  add_subdirectory(differential)
  add_subdirectory(tools)
  add_subdirectory(conform)
  add_subdirectory(faults)
endif()
if(TARGET tenon_opencl AND TENON_BUILD_TOOLS AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(opencl)
endif()
if(TARGET tenon_cpu)
  add_subdirectory(cpu)
endif()
if(TARGET tenon_arm_cpu AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_subdirectory(arm)
endif()
