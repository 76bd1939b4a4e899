# Only the headers are needed: the loader is opened at run time.
find_path(TENON_VULKAN_HEADERS vulkan/vulkan_core.h)
find_program(TENON_GLSLC glslc HINTS ${ANDROID_NDK}/shader-tools/${ANDROID_HOST_TAG})
if(NOT EXISTS ${TENON_VULKAN_HEADERS}/vulkan/vulkan_core.h OR NOT TENON_GLSLC)
  message(WARNING "The Vulkan plugin is not built: it needs vulkan/vulkan_core.h and glslc. Set "
    "TENON_VULKAN_HEADERS and TENON_GLSLC.")
  return()
endif()

include(Shaders.cmake)

tenon_add_plugin(vulkan
  api.cpp buffer.cpp commands.cpp context.cpp device.cpp features.cpp heap.cpp launches.cpp
  library.cpp plugin.cpp queue.cpp runner.cpp shaders.cpp signature.cpp staging.cpp timestamps.cpp
  trial.cpp ${shader_sources})
target_include_directories(tenon_vulkan PRIVATE .)
target_include_directories(tenon_vulkan SYSTEM PRIVATE ${TENON_VULKAN_HEADERS})
target_link_libraries(tenon_vulkan PRIVATE tenon_gpu ${CMAKE_DL_LIBS})
# The instance lasts as long as the process, and a plugin that was loaded again would make another.
target_link_options(tenon_vulkan PRIVATE LINKER:-z,nodelete)
