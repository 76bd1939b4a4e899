add_subdirectory(int8)

# Only these files are compiled for fp16 arithmetic.
set(half_sources neon_fp16.cpp neon_fp16_vector.cpp)
set_source_files_properties(${half_sources} PROPERTIES COMPILE_OPTIONS -march=armv8.2-a+fp16)
add_library(tenon_arm_microkernels STATIC neon.cpp ${half_sources})
target_link_libraries(tenon_arm_microkernels PUBLIC tenon_arm_int8)
target_include_directories(tenon_arm_microkernels PUBLIC . ../common/cpu)
# Before it allocates registers, g++ would move loads earlier than there are registers for.
target_compile_options(tenon_arm_microkernels PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)

tenon_add_plugin(arm_cpu plugin.cpp)
target_link_libraries(tenon_arm_cpu PRIVATE tenon_cpu tenon_arm_microkernels)
