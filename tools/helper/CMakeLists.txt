include(GNUInstallDirs)
find_package(Threads REQUIRED)

# The process in which an isolated plugin runs. libtenon looks for it beside its own plugins.
add_executable(tenon_helper compilation.cpp hosted_plugin.cpp lane.cpp main.cpp server.cpp)
target_link_libraries(tenon_helper PRIVATE tenon_core Threads::Threads)
target_include_directories(tenon_helper PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(tenon_helper PROPERTIES
  OUTPUT_NAME tenon-helper
  RUNTIME_OUTPUT_DIRECTORY ${TENON_PLUGIN_OUTPUT_DIRECTORY}
  # Libraries lie beside libtenon, and in an APK beside this program too. It is linked with the path
  # that it is installed with, for the reason that cmake/Install.cmake gives.
  INSTALL_RPATH "$ORIGIN/..;$ORIGIN"
  INSTALL_RPATH_USE_LINK_PATH ON
  BUILD_WITH_INSTALL_RPATH ON)

install(TARGETS tenon_helper RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR}/tenon COMPONENT core)
