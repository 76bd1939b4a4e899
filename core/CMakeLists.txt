find_package(Boost REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)
find_path(TENON_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Everything behind the API. Tests and the graph generator link it; apps link libtenon.
add_library(tenon_core STATIC
  cache/backend_cache.cpp
  cache/cache_folder.cpp
  cache/checksum.cpp
  cache/disk_cache.cpp
  cache/fingerprint.cpp
  cache/weight_ledger.cpp
  graph/builder.cpp
  graph/builder_control.cpp
  graph/decompositions.cpp
  graph/dim.cpp
  graph/dim_evaluation.cpp
  graph/dim_functions.cpp
  graph/folding.cpp
  graph/graph.cpp
  graph/provenance.cpp
  graph/quantization.cpp
  graph/rewriter.cpp
  graph/rule_context.cpp
  graph/shape_rules.cpp
  graph/shape_rules_movement.cpp
  graph/shape_rules_spatial.cpp
  graph/shortcuts.cpp
  graph/signature.cpp
  graph/size_arithmetic.cpp
  graph/tensor.cpp
  loader/backend.cpp
  loader/catalog.cpp
  loader/cpu.cpp
  loader/host_call.cpp
  loader/library.cpp
  loader/log.cpp
  loader/plugin.cpp
  machine/affinity.cpp
  machine/core_set.cpp
  machine/power.cpp
  machine/quota.cpp
  machine/system_files.cpp
  machine/topology.cpp
  memory/budget.cpp
  memory/buffer.cpp
  memory/device_tensor.cpp
  memory/planner.cpp
  memory/weight_lender.cpp
  memory/weight_store.cpp
  passes/absorb_transposes.cpp
  passes/fold_batch_norm.cpp
  passes/fold_constants.cpp
  passes/fold_pads.cpp
  passes/fold_quantization.cpp
  passes/hoist_scales.cpp
  passes/matching.cpp
  passes/merge_duplicates.cpp
  passes/merge_projections.cpp
  passes/polynomial_form.cpp
  passes/recognize_activations.cpp
  passes/recognize_attention.cpp
  passes/recognize_norms.cpp
  passes/simplify.cpp
  passes/unflatten_products.cpp
  placement/contest.cpp
  placement/correction.cpp
  placement/cost_model.cpp
  placement/decision.cpp
  placement/islands.cpp
  placement/placer.cpp
  placement/trial.cpp
  schedule/arena_layout.cpp
  schedule/backend_list.cpp
  schedule/bound_graph.cpp
  schedule/constant_evaluator.cpp
  schedule/control_runner.cpp
  schedule/execution.cpp
  schedule/exit_guard.cpp
  schedule/float_returns.cpp
  schedule/function.cpp
  schedule/inputs.cpp
  schedule/layout.cpp
  schedule/lowering.cpp
  schedule/model.cpp
  schedule/options.cpp
  schedule/partitions.cpp
  schedule/plan_maker.cpp
  schedule/plan_runner.cpp
  schedule/planner.cpp
  schedule/pool_tasks.cpp
  schedule/precompile.cpp
  schedule/resident.cpp
  schedule/run_thread.cpp
  schedule/saved_sections.cpp
  schedule/saving.cpp
  schedule/session.cpp
  schedule/slots.cpp
  schedule/thread_team.cpp
  schedule/trace.cpp)
target_include_directories(tenon_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} include)
target_include_directories(tenon_core SYSTEM PRIVATE ${TENON_XXHASH_INCLUDE_DIR})
target_link_libraries(tenon_core
  PUBLIC Tenon::sdk fmt::fmt
  PRIVATE Boost::headers spdlog::spdlog TBB::tbb Threads::Threads ${CMAKE_DL_LIBS})

if(ANDROID)
  target_compile_definitions(tenon_core PRIVATE TENON_LOGCAT)
  target_link_libraries(tenon_core PRIVATE log)
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  target_sources(tenon_core PRIVATE cache/checksum_avx2.cpp)
  set_source_files_properties(cache/checksum_avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
endif()

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  set_source_files_properties(schedule/pool_tasks.cpp PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=thread COMPILE_DEFINITIONS TENON_THREAD_SANITIZER)
endif()

add_subdirectory(formats)
add_subdirectory(isolation)

add_library(tenon_api OBJECT api/reports.cpp api/sessions.cpp api/tenon.cpp)
target_compile_definitions(tenon_api PRIVATE TENON_VERSION="${PROJECT_VERSION}")
target_link_libraries(tenon_api PRIVATE tenon_core nlohmann_json::nlohmann_json)

# Most of the core runs once for each model, so it is compiled for size. These files run on every
# call, for every new input size, or over every weight.
foreach(target tenon_core tenon_api)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()
set_property(SOURCE
  cache/checksum.cpp
  cache/checksum_avx2.cpp
  formats/onnx/tensor_reader.cpp
  graph/dim_evaluation.cpp
  graph/tensor.cpp
  loader/host_call.cpp
  memory/planner.cpp
  passes/fold_batch_norm.cpp
  schedule/bound_graph.cpp
  schedule/execution.cpp
  schedule/plan_runner.cpp
  schedule/pool_tasks.cpp
  schedule/thread_team.cpp
  APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

# tenon_add_library may be given a file that takes its place.
set_property(SOURCE formats/importers.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

# Templates leave many functions with the same code. lld and gold can merge them; GNU ld cannot.
include(CheckLinkerFlag)
check_linker_flag(CXX LINKER:--icf=safe TENON_LINKER_FOLDS)
check_linker_flag(CXX "-fuse-ld=gold;LINKER:--icf=safe" TENON_GOLD_FOLDS)

# tenon_add_library(NAME SOURCE...) makes a libtenon. Its sources take the place of the core's files
# that define the same functions.
function(tenon_add_library name)
  set(core ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  add_library(${name} SHARED $<TARGET_OBJECTS:tenon_api> ${ARGN})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${core}/include>)
  target_link_libraries(${name} PUBLIC $<BUILD_INTERFACE:Tenon::sdk> PRIVATE tenon_core)
  _tenon_limit_symbols(${name} ${core}/api/tenon.map)
  if(TENON_LINKER_FOLDS)
    target_link_options(${name} PRIVATE $<$<CONFIG:Release>:LINKER:--icf=safe>)
  elseif(TENON_GOLD_FOLDS)
    target_link_options(${name} PRIVATE "$<$<CONFIG:Release>:-fuse-ld=gold;LINKER:--icf=safe>")
  endif()
  # No release breaks the API, so the soname stays as it is.
  set_target_properties(${name} PROPERTIES SOVERSION 0)
  if(NOT SKBUILD)  # A wheel cannot hold links.
    set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION})
  endif()
endfunction()

tenon_add_library(tenon)
add_library(Tenon::tenon ALIAS tenon)
