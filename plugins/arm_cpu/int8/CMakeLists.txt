add_library(tenon_arm_int8 STATIC neon.cpp dot.cpp i8mm.cpp)
target_include_directories(tenon_arm_int8 PUBLIC .. ../../common/cpu)
# Scheduling before registers are allocated makes g++ spill the sums.
target_compile_options(tenon_arm_int8 PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
set_source_files_properties(dot.cpp PROPERTIES COMPILE_OPTIONS -march=armv8.2-a+dotprod)
set_source_files_properties(i8mm.cpp PROPERTIES COMPILE_OPTIONS -march=armv8.2-a+dotprod+i8mm)
