find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET)
endif()
if(NOT nanobind_FOUND)
  set(severity WARNING)
  if(SKBUILD)
    set(severity FATAL_ERROR)
  endif()
  message(${severity} "The Python package is not built: it needs the headers of Python 3.11 or "
    "later, and nanobind. Install python3-dev, and `pip install nanobind`.")
  return()
endif()

nanobind_add_module(tenon_python NB_SUPPRESS_WARNINGS arrays.cpp module.cpp)
target_link_libraries(tenon_python PRIVATE tenon)
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    target_compile_options(${library} PRIVATE -w)
  endif()
endforeach()

set(package ${CMAKE_CURRENT_BINARY_DIR}/tenon)
set_target_properties(tenon_python PROPERTIES
  OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH $ORIGIN/lib
  INSTALL_RPATH_USE_LINK_PATH ON
  BUILD_WITH_INSTALL_RPATH ON)

if(SKBUILD)
  install(TARGETS tenon_python DESTINATION . COMPONENT python)
  return()
endif()

# Links give the build's folder the layout of a wheel, so that it can be imported.
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS tenon/*.py*)
foreach(source IN LISTS sources CMAKE_LIBRARY_OUTPUT_DIRECTORY CMAKE_RUNTIME_OUTPUT_DIRECTORY)
  cmake_path(GET source FILENAME name)
  file(RELATIVE_PATH source ${package} ${source})
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()
