# QEMU loads this, so it is built for the host.
if(NOT CMAKE_CROSSCOMPILING)
  add_library(block_counter MODULE block_counter.cpp)
  set_target_properties(block_counter PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
endif()
