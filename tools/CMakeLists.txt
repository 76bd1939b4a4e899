find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(JPEG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PNG REQUIRED)

if(TARGET tenon)
  # Reading, making and comparing tensors, and timing runs: what any program here may need.
  add_library(tenon_tools STATIC
    files/file_content.cpp
    files/input_file.cpp
    files/labels.cpp
    files/npy.cpp
    files/report_file.cpp
    files/text_encoding.cpp
    files/text_lines.cpp
    pictures/jpeg.cpp
    pictures/orientation.cpp
    pictures/picture_input.cpp
    pictures/png.cpp
    pictures/resize.cpp
    tensors/comparison.cpp
    tensors/generation.cpp
    tensors/tensor.cpp
    timing/timing.cpp)
  target_include_directories(tenon_tools PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(tenon_tools PUBLIC tenon Tenon::sdk fmt::fmt PRIVATE JPEG::JPEG PNG::PNG)

  # The parts of the command that benchmark_bin shares.
  add_library(tenon_front STATIC
    command/backends.cpp
    command/child_process.cpp
    command/console.cpp
    command/json.cpp
    command/option_values.cpp
    command/step_times.cpp
    command/text.cpp
    command/trace.cpp)
  target_link_libraries(tenon_front PUBLIC tenon_tools nlohmann_json::nlohmann_json)
  # These programs spend their time in the library, so their own code is built for a quick build.
  target_compile_options(tenon_front PUBLIC $<$<CONFIG:Release>:-O1>)

  add_subdirectory(benchmark_bin)
  add_subdirectory(quantize)

  add_executable(tenon_command
    command/arguments.cpp
    command/bench.cpp
    command/calibration_folder.cpp
    command/compile.cpp
    command/conform/command.cpp
    command/conform/coverage.cpp
    command/conform/findings.cpp
    command/conform/junit.cpp
    command/conform/page.cpp
    command/conform/report.cpp
    command/conform/selection.cpp
    command/conform/service.cpp
    command/conform/supervisor.cpp
    command/conform/worker.cpp
    command/diff.cpp
    command/diff_supervisor.cpp
    command/explain.cpp
    command/fusion.cpp
    command/fusion_report.cpp
    command/inputs.cpp
    command/job.cpp
    command/main.cpp
    command/markup.cpp
    command/placement_listing.cpp
    command/plugins.cpp
    command/profile.cpp
    command/profile_page.cpp
    command/quantize.cpp
    command/quantize_report.cpp
    command/ranking.cpp
    command/run.cpp
    command/timeline.cpp
    command/watched_run.cpp)
  target_link_libraries(tenon_command
    PRIVATE tenon_conform_suite tenon_quantize tenon_front CLI11::CLI11)
  set_target_properties(tenon_command PROPERTIES OUTPUT_NAME tenon)
endif()

add_subdirectory(conform)
