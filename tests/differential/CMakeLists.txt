tenon_add_test(differential agreement_test.cpp catalogue_test.cpp generator_test.cpp
  half_precision_test.cpp judge_test.cpp)
target_link_libraries(differential_test PRIVATE tenon_conform_suite tenon_conform)

add_dependencies(differential_test ${built_plugins})
add_dependencies(tenon_operator_docs ${built_plugins})

set(operator_files
  ${PROJECT_SOURCE_DIR}/sdk/include/tenon/operators.def ${PROJECT_SOURCE_DIR}/docs/operators.md)
add_custom_target(operator_docs COMMAND tenon_operator_docs write ${operator_files})
add_test(NAME operator_docs_are_current COMMAND tenon_operator_docs check ${operator_files})
set_tests_properties(operator_docs_are_current PROPERTIES ENVIRONMENT ${test_cache})
