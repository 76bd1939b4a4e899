tenon_add_test(cpu_matrix fake_host.cpp fusion_test.cpp operators_test.cpp test_graph.cpp)
target_link_libraries(cpu_matrix_test PRIVATE tenon_x86_microkernels ${CMAKE_DL_LIBS})
add_dependencies(cpu_matrix_test tenon_reference tenon_x86_cpu)
