# Only these two files are compiled for more than the baseline instruction set.
add_library(tenon_x86_microkernels STATIC avx2.cpp avx512.cpp)
target_include_directories(tenon_x86_microkernels PUBLIC . ../common/cpu)
set_source_files_properties(avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
set_source_files_properties(avx512.cpp PROPERTIES
  COMPILE_OPTIONS "-mavx2;-mfma;-mavx512f;-mavx512vl")

tenon_add_plugin(x86_cpu plugin.cpp)
target_link_libraries(tenon_x86_cpu PRIVATE tenon_cpu tenon_x86_microkernels)
