add_compile_definitions(TENON_VERSION="${PROJECT_VERSION}")

add_subdirectory(reference)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  add_subdirectory(common/cpu)
  add_subdirectory(x86_cpu)
endif()
