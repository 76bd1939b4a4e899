add_library(tenon_sdk INTERFACE)
add_library(Tenon::sdk ALIAS tenon_sdk)
target_include_directories(tenon_sdk INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include)

# Gives a plugin its `build`: a hash of the sources in its folder, in those of the targets that it
# links, and in the SDK. It is a file of its own, so a change recompiles nothing else.
function(tenon_stamp_plugin target)
  set(patterns *.c *.cc *.cpp *.h *.hpp *.inc *.def *.S *.cl *.comp CMakeLists.txt)
  set(files "")
  set(pending ${target})
  set(seen "")
  while(pending)
    list(POP_FRONT pending library)
    if(NOT TARGET ${library} OR library IN_LIST seen)
      continue()
    endif()
    list(APPEND seen ${library})
    get_target_property(is_imported ${library} IMPORTED)
    if(NOT is_imported)
      get_target_property(folder ${library} SOURCE_DIR)
      get_target_property(linked ${library} LINK_LIBRARIES)
      list(TRANSFORM patterns PREPEND ${folder}/ OUTPUT_VARIABLE globs)
      file(GLOB_RECURSE found CONFIGURE_DEPENDS ${globs})
      list(APPEND files ${found})
      if(linked)
        list(APPEND pending ${linked})
      endif()
    endif()
  endwhile()
  # A build folder may lie inside the plugin's.
  list(FILTER files EXCLUDE REGEX "_build\\.c(pp)?$|/CMakeFiles/")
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

# tenon_add_plugin(NAME SOURCE...) makes the target tenon_NAME: the library libtenon_NAME.so, which
# exports its entry point and nothing else.
function(tenon_add_plugin name)
  set(target tenon_${name})
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE Tenon::sdk)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
  set_target_properties(${target} PROPERTIES
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    LINK_DEPENDS ${exports})
  # At the end of the folder, when its libraries have been named.
  cmake_language(EVAL CODE "cmake_language(DEFER CALL tenon_stamp_plugin ${target})")
  if(TENON_PLUGIN_OUTPUT_DIRECTORY)
    set_target_properties(${target} PROPERTIES
      LIBRARY_OUTPUT_DIRECTORY ${TENON_PLUGIN_OUTPUT_DIRECTORY})
  endif()
endfunction()
