# The CPU operators that are written once for every instruction set.
add_library(tenon_cpu_vector STATIC
  baseline.cpp
  broadcast.cpp
  chain.cpp
  elementwise.cpp
  function.cpp
  gather_runs.cpp
  grid_sample.cpp
  indexing.cpp
  movement.cpp
  normalize.cpp
  operators.cpp
  pool.cpp
  reduce.cpp
  resize.cpp
  selection.cpp
  sequences.cpp
  strided_copy.cpp)
target_include_directories(tenon_cpu_vector PUBLIC ..)
target_link_libraries(tenon_cpu_vector PUBLIC Tenon::sdk)

# These let the compiler vectorize the plain loops, and change no result. Clang warns of each loop
# that it leaves alone.
set_source_files_properties(baseline.cpp PROPERTIES
  COMPILE_OPTIONS "-fopenmp-simd;-fno-trapping-math;$<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>")

# tenon_add_vector_kernels(NAME HIGHWAY_TARGET FLAG...) compiles the kernels with those flags, and
# adds them to tenon_cpu_vector as the table tenon::cpu::vector::NAME::kKernels.
function(tenon_add_vector_kernels name highway_target)
  set(target tenon_cpu_vector_${name})
  add_library(${target} OBJECT ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/kernels/table.cpp)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/..)
  target_include_directories(${target} SYSTEM PRIVATE ${TENON_HIGHWAY_INCLUDE_DIR})
  target_compile_definitions(${target} PRIVATE
    TENON_ISA=${name} TENON_ISA_NAME="${name}" TENON_HIGHWAY_TARGET=${highway_target}
    HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES)
  # Highway's assertions would need its library.
  target_compile_definitions(${target} PRIVATE $<$<NOT:$<CONFIG:Release>>:HWY_IS_DEBUG_BUILD=0>)
  # Contraction could round the same element differently in a loop and in its remainder.
  target_compile_options(${target} PRIVATE ${ARGN} -ffp-contract=off)
  target_sources(tenon_cpu_vector PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(avx2_flags -mavx2 -mfma -mf16c -mbmi -mbmi2)
  tenon_add_vector_kernels(avx2 HWY_AVX2 ${avx2_flags})
  tenon_add_vector_kernels(avx512 HWY_AVX3 ${avx2_flags}
    -mavx512f -mavx512bw -mavx512dq -mavx512vl)
else()
  # Highway's functions insist on +crypto, which a Raspberry Pi 4 lacks. The kernels use none of it,
  # and a test checks that.
  tenon_add_vector_kernels(neon HWY_NEON -march=armv8-a+crypto)
endif()
