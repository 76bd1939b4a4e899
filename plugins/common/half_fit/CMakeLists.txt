add_library(tenon_half_fit INTERFACE)
target_include_directories(tenon_half_fit INTERFACE .)
