# A plugin that misbehaves as a process, for the tests of `tenon conform`.
set(TENON_PLUGIN_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
tenon_add_plugin(erratic erratic_plugin.cpp)
