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

  add_subdirectory(benchmark_bin)
  add_subdirectory(quantize)

  add_executable(tenon_command
    command/arguments.cpp
    command/backends.cpp
    command/bench.cpp
    command/calibration_folder.cpp
    command/child_process.cpp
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
    command/console.cpp
    command/diff.cpp
    command/diff_supervisor.cpp
    command/explain.cpp
    command/fusion.cpp
    command/fusion_report.cpp
    command/inputs.cpp
    command/job.cpp
    command/json.cpp
    command/main.cpp
    command/markup.cpp
    command/option_values.cpp
    command/placement_listing.cpp
    command/plugins.cpp
    command/profile.cpp
    command/profile_page.cpp
    command/quantize.cpp
    command/quantize_report.cpp
    command/ranking.cpp
    command/run.cpp
    command/step_times.cpp
    command/text.cpp
    command/timeline.cpp
    command/trace.cpp
    command/watched_run.cpp)
  target_link_libraries(tenon_command
    PRIVATE tenon_conform_suite tenon_quantize tenon_tools CLI11::CLI11 nlohmann_json::nlohmann_json)
  # The command spends its time in the library, so its own code is built for a quick build.
  target_compile_options(tenon_command PRIVATE $<$<CONFIG:Release>:-O1>)
  set_target_properties(tenon_command PROPERTIES OUTPUT_NAME tenon)
endif()

add_subdirectory(conform)
