# Plugins with faults, for the tests of the tenon command. Each gets a folder of its own,
# build/tests/tools/NAME, so that --plugin-dir brings in one at a time.
function(tenon_add_faulty_plugin name source)
  set(TENON_PLUGIN_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  tenon_add_plugin(${name} ${source})
endfunction()

tenon_add_faulty_plugin(pretend pretend_plugin.cpp)
tenon_add_faulty_plugin(sloppy sloppy_plugin.cpp)

foreach(fault crashes hangs exits future)
  tenon_add_faulty_plugin(${fault} unloadable_plugin.c)
  string(TOUPPER ${fault} macro)
  target_compile_definitions(tenon_${fault} PRIVATE FAULT_${macro})
endforeach()
