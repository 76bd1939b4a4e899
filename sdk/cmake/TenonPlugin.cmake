# tenon_add_plugin(NAME SOURCE...) makes the target tenon_NAME: the library libtenon_NAME.so, which
# exports its entry point and nothing else. Two variables say where it goes, if they are set:
#
#   TENON_PLUGIN_OUTPUT_DIRECTORY  where it is built
#   TENON_PLUGIN_INSTALL_DIR       where it is installed, as the component plugin_NAME
cmake_policy(VERSION 3.19...3.25)

# Exports what a version script lists, and refuses symbols that no library defines.
function(_tenon_limit_symbols target script)
  target_link_options(${target} PRIVATE LINKER:--version-script=${script})
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
  # Clang links a sanitizer's runtime into programs only.
  if(NOT "${CMAKE_C_FLAGS} ${CMAKE_CXX_FLAGS}" MATCHES "-fsanitize")
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()

function(tenon_add_plugin name)
  if(NOT name MATCHES "^[A-Za-z0-9_-]+$" OR name MATCHES "^(auto|cpu|gpu|npu)$" OR NOT ARGN)
    message(FATAL_ERROR
      "tenon_add_plugin(${name} ...) needs a name and then sources. The name is made of letters, "
      "digits, _ and -, and is not auto, cpu, gpu or npu, which --backend reserves.")
  endif()
  set(target tenon_${name})
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE Tenon::sdk)
  _tenon_limit_symbols(${target} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map)
  set_target_properties(${target} PROPERTIES
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  # At the end of the folder, when its libraries have been named.
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _tenon_stamp_plugin ${target})")
  if(TENON_PLUGIN_OUTPUT_DIRECTORY)
    set_target_properties(${target} PROPERTIES
      LIBRARY_OUTPUT_DIRECTORY ${TENON_PLUGIN_OUTPUT_DIRECTORY})
  endif()
  if(TENON_PLUGIN_INSTALL_DIR)
    install(TARGETS ${target} LIBRARY
      DESTINATION ${TENON_PLUGIN_INSTALL_DIR} COMPONENT plugin_${name})
    set_property(GLOBAL APPEND PROPERTY TENON_INSTALLED_PLUGINS ${name})
  endif()
endfunction()

# Sets `result` to the files that a target is made from: its own sources, wherever they are, and
# all that looks like source in its folder.
function(_tenon_files_of_target target result)
  get_target_property(folder ${target} SOURCE_DIR)
  set(globs *.c *.cc *.cpp *.cxx *.cu *.h *.hh *.hpp *.hxx *.cuh *.inc *.inl *.def *.S *.cl *.comp
    *.glsl CMakeLists.txt)
  list(TRANSFORM globs PREPEND ${folder}/)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${globs})
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_filename_component(source "${source}" ABSOLUTE BASE_DIR ${folder})
    get_source_file_property(is_generated "${source}" TARGET_DIRECTORY ${target} GENERATED)
    if(EXISTS "${source}" AND NOT is_generated)
      list(APPEND files ${source})
    endif()
  endforeach()
  # A build folder may lie inside the plugin's.
  list(FILTER files EXCLUDE REGEX "/tenon_[^/]*_build\\.c(pp)?$|/CMakeFiles/")
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# Gives a plugin its `build`: a hash of its files, those of the targets that it links, and the SDK's
# headers. It is a file of its own, so a change recompiles nothing else.
function(_tenon_stamp_plugin target)
  get_target_property(headers Tenon::sdk INTERFACE_INCLUDE_DIRECTORIES)
  file(GLOB files CONFIGURE_DEPENDS
    ${headers}/tenon/plugin.h ${headers}/tenon/*.def ${headers}/tenon/sdk/*)
  set(pending ${target})
  set(seen Tenon::sdk)
  while(pending)
    list(POP_FRONT pending library)
    if(NOT TARGET ${library} OR library IN_LIST seen)
      continue()
    endif()
    list(APPEND seen ${library})
    get_target_property(is_imported ${library} IMPORTED)
    if(NOT is_imported)
      _tenon_files_of_target(${library} found)
      list(APPEND files ${found})
      foreach(property LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
        get_target_property(linked ${library} ${property})
        if(linked)
          list(APPEND pending ${linked})
        endif()
      endforeach()
    endif()
  endwhile()
  list(REMOVE_DUPLICATES files)

  set(stamp ${CMAKE_CURRENT_BINARY_DIR}/${target}_build)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/stamp.cmake)
  list(JOIN files "\n" listing)
  file(GENERATE OUTPUT ${stamp}.txt CONTENT "${listing}\n")
  set(source ${stamp}.cpp)
  if(CMAKE_C_COMPILER_LOADED)
    set(source ${stamp}.c)
  endif()
  add_custom_command(OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DLIST=${stamp}.txt -DOUTPUT=${source} -P ${script}
    DEPENDS ${files} ${stamp}.txt ${script}
    VERBATIM)
  target_sources(${target} PRIVATE ${source})
endfunction()
