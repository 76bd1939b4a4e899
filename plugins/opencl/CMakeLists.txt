# Only the headers are needed: the driver is opened at run time.
find_path(TENON_OPENCL_HEADERS CL/cl.h)
if(NOT EXISTS ${TENON_OPENCL_HEADERS}/CL/cl.h)
  message(WARNING "The OpenCL plugin is not built: CL/cl.h is missing. Set TENON_OPENCL_HEADERS.")
  return()
endif()

file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cl)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/source_files.cpp)
add_custom_command(OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/kernels -DOUTPUT=${embedded}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${kernels} embed.cmake
  VERBATIM)

tenon_add_plugin(opencl
  api.cpp backend.cpp buffer.cpp device.cpp lane.cpp launch.cpp library.cpp own_buffers.cpp
  plugin.cpp runner.cpp sources.cpp trial.cpp ${embedded})
target_include_directories(tenon_opencl PRIVATE .)
target_include_directories(tenon_opencl SYSTEM PRIVATE ${TENON_OPENCL_HEADERS})
target_link_libraries(tenon_opencl PRIVATE tenon_gpu ${CMAKE_DL_LIBS})
