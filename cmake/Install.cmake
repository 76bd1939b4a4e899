# What `cmake --install` puts under a prefix, which may then be moved. docs/install.md lists the
# components. tenon_add_plugin makes each plugin's rule.
include(CMakePackageConfigHelpers)

# Installs a program or library that finds libtenon and its neighbours by a relative path. It is
# linked with that path: the room that CMake would otherwise keep for it is an empty entry, which
# has the loader search the working directory.
function(tenon_install_binary target component folder)
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE installed)
  file(RELATIVE_PATH when_installed ${installed} ${CMAKE_INSTALL_FULL_LIBDIR})
  set(paths $ORIGIN/${when_installed})
  get_target_property(built ${target} RUNTIME_OUTPUT_DIRECTORY)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL EXECUTABLE)
    file(RELATIVE_PATH when_built ${built} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
    list(APPEND paths $ORIGIN/${when_built})
  endif()
  list(TRANSFORM paths REPLACE "/$" "")
  list(REMOVE_DUPLICATES paths)
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH "${paths}" INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
  if(type STREQUAL EXECUTABLE)
    install(TARGETS ${target} DESTINATION ${folder} COMPONENT ${component})
  else()
    install(TARGETS ${target} EXPORT TenonTargets
      LIBRARY DESTINATION ${folder} COMPONENT ${component} NAMELINK_COMPONENT devel
      INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  endif()
endfunction()

# The SDK's version is that of the plugin ABI, which is all that a vendor's build depends on.
file(READ sdk/include/tenon/plugin.h header)
string(REGEX MATCH "TENON_ABI_MAJOR ([0-9]+)\n#define TENON_ABI_MINOR ([0-9]+)" found "${header}")
write_basic_package_version_file(sdk/TenonSDKConfigVersion.cmake
  VERSION ${CMAKE_MATCH_1}.${CMAKE_MATCH_2} COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS sdk/include/tenon/plugin.h)

set(package ${CMAKE_INSTALL_DATADIR}/cmake/TenonSDK)
configure_package_config_file(sdk/cmake/TenonSDKConfig.cmake.in sdk/TenonSDKConfig.cmake
  INSTALL_DESTINATION ${package} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
install(FILES
  ${PROJECT_BINARY_DIR}/sdk/TenonSDKConfig.cmake
  ${PROJECT_BINARY_DIR}/sdk/TenonSDKConfigVersion.cmake
  sdk/cmake/TenonPlugin.cmake
  sdk/cmake/plugin.map
  sdk/cmake/stamp.cmake
  DESTINATION ${package} COMPONENT sdk)
install(DIRECTORY sdk/include/ TYPE INCLUDE COMPONENT sdk)
install(FILES sdk/template/CMakeLists.txt sdk/template/plugin.cpp
  DESTINATION ${CMAKE_INSTALL_DATADIR}/tenon/template COMPONENT sdk)
# All the pages, since the vendor's link to the others.
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/tenon COMPONENT sdk)

tenon_install_binary(tenon core ${CMAKE_INSTALL_LIBDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/tenon COMPONENT core)

# What an app is built with. Its headers include the SDK's.
install(DIRECTORY core/include/ TYPE INCLUDE COMPONENT devel)
install(DIRECTORY examples/ DESTINATION ${CMAKE_INSTALL_DATADIR}/tenon/examples COMPONENT devel
  PATTERN __pycache__ EXCLUDE)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Tenon)
install(EXPORT TenonTargets NAMESPACE Tenon:: FILE TenonConfig.cmake
  DESTINATION ${package} COMPONENT devel)
write_basic_package_version_file(TenonConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/TenonConfigVersion.cmake DESTINATION ${package} COMPONENT devel)
file(RELATIVE_PATH headers_from_libraries
  ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tenon.pc.in tenon.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tenon.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT devel)

if(TARGET tenon_command)
  tenon_install_binary(tenon_command tools ${CMAKE_INSTALL_BINDIR})
endif()
