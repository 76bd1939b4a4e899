if(TARGET tenon_arm_cpu)
  set(family arm)
else()
  set(family x86)
endif()

tenon_add_test(cpu_matrix attention_test.cpp
  fake_host.cpp fusion_test.cpp microkernels_test.cpp operators_test.cpp test_graph.cpp)
target_link_libraries(cpu_matrix_test PRIVATE tenon_${family}_microkernels tenon_cpu_vector ${CMAKE_DL_LIBS})
if(TARGET tenon_arm_cpu)
  target_sources(cpu_matrix_test PRIVATE narrowing_test.cpp)
endif()
add_dependencies(cpu_matrix_test tenon_reference tenon_${family}_cpu)

tenon_add_test(cpu_vector vector_elementwise_test.cpp vector_harness.cpp vector_movement_test.cpp
  vector_reduction_test.cpp vector_sampling_test.cpp)
target_link_libraries(cpu_vector_test PRIVATE tenon_cpu_vector)

# The core obtains the permission to use AMX.
tenon_add_test(cpu_int8 int8_microkernels_test.cpp)
target_link_libraries(cpu_int8_test PRIVATE tenon_${family}_microkernels tenon_core)
