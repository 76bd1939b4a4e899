tenon_add_test(opencl agreement_test.cpp contest_test.cpp)
target_link_libraries(opencl_test PRIVATE tenon_conform tenon_gpu)
add_dependencies(opencl_test tenon_opencl tenon_reference)
set_tests_properties(opencl PROPERTIES ENVIRONMENT ${test_cache})
