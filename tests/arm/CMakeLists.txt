# The test programs again, under QEMU, as NAME@CPU. scripts/test runs those labelled `emulated`, and
# with --all-arm also those labelled `emulated_long`.

set(emulate ${PROJECT_SOURCE_DIR}/scripts/emulate)
if(CMAKE_CROSSCOMPILING)
  set(emulate ${CMAKE_CROSSCOMPILING_EMULATOR})
endif()

# tenon_emulate_test(NAME CPU...) runs the test on every processor, and by default on those listed.
function(tenon_emulate_test name)
  if(NOT TARGET ${name}_test)
    return()
  endif()
  foreach(cpu cortex-a53 cortex-a76 max)
    add_test(NAME ${name}@${cpu} COMMAND ${emulate} --cpu ${cpu} $<TARGET_FILE:${name}_test>)
    if(cpu IN_LIST ARGN)
      set_tests_properties(${name}@${cpu} PROPERTIES LABELS emulated)
    else()
      set_tests_properties(${name}@${cpu} PROPERTIES LABELS emulated_long)
    endif()
  endforeach()
endfunction()

tenon_emulate_test(cpu_matrix cortex-a53 cortex-a76 max)
tenon_emulate_test(cpu_int8 cortex-a53 cortex-a76 max)
# Every processor gets the same vector kernels.
tenon_emulate_test(cpu_vector cortex-a53)
tenon_emulate_test(core cortex-a76)
tenon_emulate_test(reference cortex-a76)
tenon_emulate_test(footprint)
tenon_emulate_test(differential)

if(TARGET differential_test)
  add_test(NAME differential_sample@cortex-a76 COMMAND ${emulate} --cpu cortex-a76
    $<TARGET_FILE:differential_test> "--test-case=cpu equals reference*,cpu in float16*")
  set_tests_properties(differential_sample@cortex-a76 PROPERTIES
    LABELS emulated ENVIRONMENT TENON_SEEDS=0:3)

  add_test(NAME operator_docs_are_current@cortex-a76 COMMAND ${emulate} --cpu cortex-a76
    $<TARGET_FILE:tenon_operator_docs> check
    ${PROJECT_SOURCE_DIR}/sdk/include/tenon/operators.def ${PROJECT_SOURCE_DIR}/docs/operators.md)
  set_tests_properties(operator_docs_are_current@cortex-a76 PROPERTIES LABELS emulated_long)
endif()

# tenon_emulate_conform(NAME CPU LABEL ARGUMENT...) runs the quick tier of `tenon conform`.
function(tenon_emulate_conform name cpu label)
  add_test(NAME ${name}@${cpu} COMMAND ${emulate} --cpu ${cpu} $<TARGET_FILE:tenon_command>
    conform arm_cpu --quick --timeout 600 --no-cache ${ARGN})
  set_tests_properties(${name}@${cpu} PROPERTIES LABELS ${label})
endfunction()

if(TARGET tenon_command)
  # As in tests/conform/test_shipped_plugins.py.
  set(floor --min-coverage 76)
  tenon_emulate_conform(conform cortex-a76 emulated ${floor})
  tenon_emulate_conform(conform cortex-a53 emulated_long ${floor})
  tenon_emulate_conform(conform max emulated_long ${floor})
  tenon_emulate_conform(conform_fp16 cortex-a76 emulated_long ${floor} --precision fp16)
endif()
