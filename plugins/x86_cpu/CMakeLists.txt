# Only these files are compiled for more than the baseline instruction set. VNNI and AMX are written
# in assembly, so no compiler can bring them into other code.
set(ymm_sources avx2.cpp int8/avx2.cpp int8/avxvnni.cpp)
set(zmm_sources avx512.cpp int8/avx512.cpp int8/avx512vnni.cpp)
add_library(tenon_x86_microkernels STATIC ${ymm_sources} ${zmm_sources})
target_include_directories(tenon_x86_microkernels PUBLIC . ../common/cpu)
set_source_files_properties(${ymm_sources} PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
set_source_files_properties(${zmm_sources} PROPERTIES
  COMPILE_OPTIONS "-mavx2;-mfma;-mavx512f;-mavx512vl;-mavx512bw")

tenon_add_plugin(x86_cpu plugin.cpp)
target_link_libraries(tenon_x86_cpu PRIVATE tenon_cpu tenon_x86_microkernels)
