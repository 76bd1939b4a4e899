find_package(gflags QUIET COMPONENTS nothreads_static)
if(NOT gflags_FOUND)
  message(WARNING "benchmark_bin is not built: gflags is missing. Install libgflags-dev.")
  return()
endif()

add_executable(benchmark_bin
  backend_choice.cpp
  backend_info.cpp
  destinations.cpp
  device_info.cpp
  flags.cpp
  inputs.cpp
  main.cpp
  measurement.cpp
  optimized_model.cpp
  report.cpp
  text_values.cpp
  validation_set.cpp)
target_link_libraries(benchmark_bin PRIVATE tenon_front tenon_tools gflags_nothreads_static)

# The program is copied to boards, so it should need no library that libtenon does not. The
# archives come before tenon_tools' shared libraries, which are then left out.
foreach(name jpeg png z)
  find_library(TENON_STATIC_${name} lib${name}.a)
  mark_as_advanced(TENON_STATIC_${name})
  if(TENON_STATIC_${name})
    target_link_libraries(benchmark_bin PRIVATE ${TENON_STATIC_${name}})
  endif()
endforeach()
target_link_options(benchmark_bin PRIVATE LINKER:--as-needed)

# The top folder defines that function last. $ORIGIN lets libtenon lie beside the program.
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR}
  CALL tenon_install_binary benchmark_bin tools ${CMAKE_INSTALL_BINDIR})
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR}
  CALL set_property TARGET benchmark_bin APPEND PROPERTY INSTALL_RPATH $ORIGIN)
