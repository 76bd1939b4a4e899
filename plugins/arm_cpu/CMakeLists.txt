add_library(tenon_arm_microkernels STATIC neon.cpp)
target_include_directories(tenon_arm_microkernels PUBLIC . ../common/cpu)
# Before it allocates registers, g++ would move loads earlier than there are registers for.
target_compile_options(tenon_arm_microkernels PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)

tenon_add_plugin(arm_cpu plugin.cpp)
target_link_libraries(tenon_arm_cpu PRIVATE tenon_cpu tenon_arm_microkernels)
