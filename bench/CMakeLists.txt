# QEMU loads this, so it is built for the host.
if(NOT CMAKE_CROSSCOMPILING)
  add_library(block_counter MODULE block_counter.cpp)
  set_target_properties(block_counter PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
endif()

find_package(Threads REQUIRED)
add_library(fma_loop MODULE fma_loop.cpp)
target_link_libraries(fma_loop PRIVATE Threads::Threads)
target_compile_options(fma_loop PRIVATE -O2 -ffp-contract=fast)
set_target_properties(fma_loop PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_executable(endurance endurance.cpp)
target_link_libraries(endurance PRIVATE Tenon::tenon Threads::Threads)
set_target_properties(endurance PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
