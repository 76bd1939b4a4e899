add_library(tenon_strided INTERFACE)
target_include_directories(tenon_strided INTERFACE .)
