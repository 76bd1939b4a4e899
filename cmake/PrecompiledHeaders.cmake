# Parsing the standard library is two fifths of a build, so g++ does it once for each kind of code.
#
# target_precompile_headers would do so for every target, and ccache would then hash its result,
# which differs from build to build. This one is found by the include path. ccache and other tools
# therefore see only the plain header, and g++ falls back on that if no precompiled form fits.

# tenon_use_precompiled_headers(LEVEL TARGET...) passes over the targets that do not exist. LEVEL is
# the one that they are compiled at, since g++ takes its options for optimising from the header.
# Files that are compiled for size get a form of their own.
function(tenon_use_precompiled_headers level)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU OR NOT CMAKE_BUILD_TYPE STREQUAL Release)
    return()
  endif()
  set(source ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(folder ${PROJECT_BINARY_DIR}/precompiled/${level})
  file(MAKE_DIRECTORY ${folder}/standard_headers.hpp.gch)

  separate_arguments(flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}")
  get_directory_property(options DIRECTORY ${PROJECT_SOURCE_DIR} COMPILE_OPTIONS)
  list(FILTER options EXCLUDE REGEX "^\\$<")  # A custom command cannot evaluate these.
  if(CMAKE_SYSROOT)
    list(APPEND flags --sysroot=${CMAKE_SYSROOT})
  endif()
  set(kinds "-${level} -fPIC" "-${level} -fPIE")
  if(level STREQUAL O2)
    list(APPEND kinds "-Os -fPIC")
  endif()
  foreach(kind IN LISTS kinds)
    string(MAKE_C_IDENTIFIER ${kind} name)
    separate_arguments(kind)
    list(APPEND forms ${folder}/standard_headers.hpp.gch/${name})
    add_custom_command(OUTPUT ${folder}/standard_headers.hpp.gch/${name} VERBATIM
      DEPENDS ${source}/standard_headers.hpp
      COMMAND ${CMAKE_CXX_COMPILER} ${flags} ${options} ${kind} -std=c++20 -ffp-contract=off
              -fvisibility=hidden -fvisibility-inlines-hidden -x c++-header
              ${source}/standard_headers.hpp -o ${folder}/standard_headers.hpp.gch/${name})
  endforeach()
  add_custom_target(tenon_precompiled_${level} DEPENDS ${forms})

  foreach(target IN LISTS ARGN)
    if(TARGET ${target})
      add_dependencies(${target} tenon_precompiled_${level})
      target_include_directories(${target} PRIVATE ${folder} ${source})
      # g++ gives these warnings for the library's own inlined code once that is precompiled.
      target_compile_options(${target} PRIVATE
        "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-include standard_headers.hpp>"
        -Wno-array-bounds -Wno-stringop-overflow -Wno-stringop-overread -Wno-restrict)
    endif()
  endforeach()
endfunction()
