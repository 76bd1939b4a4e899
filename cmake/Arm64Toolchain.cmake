# Builds for 64-bit Arm Linux: natively on such a host, and elsewhere with Debian's cross compiler
# and the sysroot that `scripts/build --arm64` unpacks. TENON_SYSROOT names another sysroot.

if(CMAKE_HOST_SYSTEM_NAME STREQUAL Linux AND CMAKE_HOST_SYSTEM_PROCESSOR STREQUAL aarch64)
  return()
endif()

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

if(NOT TENON_SYSROOT)
  set(user_cache "$ENV{XDG_CACHE_HOME}")
  if(NOT user_cache)
    set(user_cache "$ENV{HOME}/.cache")
  endif()
  set(TENON_SYSROOT "${user_cache}/tenon/sysroot-arm64" CACHE PATH "Arm's headers and libraries")
endif()
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TENON_SYSROOT)
if(NOT EXISTS "${TENON_SYSROOT}/usr/include")
  message(FATAL_ERROR "There is no sysroot in ${TENON_SYSROOT}. Run `scripts/build --arm64`, "
                      "which makes it, or name another with -DTENON_SYSROOT=FOLDER.")
endif()

set(CMAKE_SYSROOT "${TENON_SYSROOT}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

# The cross compiler brings a C library of its own and would prefer it to the sysroot's, which is
# the one that programs run with.
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-B${TENON_SYSROOT}/usr/lib/aarch64-linux-gnu")
endforeach()

cmake_path(SET emulate NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../scripts/emulate")
set(CMAKE_CROSSCOMPILING_EMULATOR "${emulate}" --sysroot "${TENON_SYSROOT}")
