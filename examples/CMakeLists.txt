add_executable(chain_models chain_models.cpp)
target_link_libraries(chain_models PRIVATE Tenon::tenon)
set_target_properties(chain_models PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
