# Under QEMU an Arm program cannot start an Arm helper, so a cross build has none of these tests.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

# Each gets a folder of its own, build/tests/isolation/NAME, so that a test brings in only one.
add_library(tenon_brittle_code OBJECT brittle_plugin.cpp fault.cpp)
target_link_libraries(tenon_brittle_code PRIVATE Tenon::sdk)
foreach(name brittle brittle_cpu)
  set(TENON_PLUGIN_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  tenon_add_plugin(${name} brittle_entry.cpp $<TARGET_OBJECTS:tenon_brittle_code>)
  target_compile_definitions(tenon_${name} PRIVATE PLUGIN_NAME="${name}")
endforeach()

# It replaces malloc, which the sanitizers do too.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  tenon_add_test(isolation isolation_test.cpp ../core/allocation_counter.cpp)
  target_link_libraries(isolation_test PRIVATE tenon_core_harness tenon_core)
  set_target_properties(isolation_test PROPERTIES ENABLE_EXPORTS ON)
  add_dependencies(isolation_test tenon_helper ${built_plugins})
endif()
