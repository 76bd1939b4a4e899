find_path(TENON_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_library(tenon_npu STATIC
  backend.cpp container.cpp ddk_library.cpp digest.cpp plugin_table.cpp
  rejections.cpp)
target_include_directories(tenon_npu PUBLIC .)
target_include_directories(tenon_npu SYSTEM PRIVATE ${TENON_XXHASH_INCLUDE_DIR})
target_compile_features(tenon_npu PUBLIC cxx_std_20)
target_link_libraries(tenon_npu PUBLIC Tenon::sdk PRIVATE ${CMAKE_DL_LIBS})

add_subdirectory(onnx)

set_target_properties(tenon_npu tenon_npu_onnx PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
