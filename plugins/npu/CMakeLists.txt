# Each vendor's folder is also a project of its own, which builds against the installed SDK.
foreach(vendor qnn openvino)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${vendor}/CMakeLists.txt)
    add_subdirectory(${vendor})
  endif()
endforeach()
