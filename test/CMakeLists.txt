find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
find_package(SPIRV-Tools CONFIG REQUIRED)
find_package(SPIRV-Tools-opt CONFIG REQUIRED)
find_package(glslang CONFIG REQUIRED)
find_package(VulkanHeaders CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(rocksdb REQUIRED IMPORTED_TARGET rocksdb)
pkg_check_modules(vkd3d_shader REQUIRED IMPORTED_TARGET libvkd3d-shader)
pkg_check_modules(xcb REQUIRED IMPORTED_TARGET xcb)
include(GoogleTest)

# Tests spend their time in the product, so optimising them would only slow the build.
add_compile_options(-O0)

shadercache_library(shadercache_test_files SOURCES support/files.cc)
target_compile_definitions(shadercache_test_files PUBLIC
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")

shadercache_library(shadercache_test_programs
  SOURCES support/ports.cc support/programs.cc
  PUBLIC shadercache_test_files shadercache_admin_client shadercache_engine shadercache_process)
add_dependencies(shadercache_test_programs shadercache shadercached example_shaders)

shadercache_library(shadercache_test_cluster
  SOURCES support/cluster_servers.cc
  PUBLIC shadercache_test_programs shadercache_bucket)

shadercache_library(shadercache_test_shaders
  SOURCES support/long_shaders.cc support/shader_runner.cc support/shaders.cc
  PUBLIC shadercache_pipeline shadercache_library_toolchain volk
  PRIVATE glslang::glslang glslang::SPIRV glslang::glslang-default-resource-limits)
# glslang is built without the type information that this check needs.
target_compile_options(shadercache_test_shaders PRIVATE -fno-sanitize=vptr)

shadercache_library(shadercache_test_soundness
  SOURCES soundness/generator.cc soundness/interpreter.cc soundness/mutations.cc
          soundness/near_misses.cc soundness/pairs.cc soundness/runs.cc
          soundness/scalar_operations.cc
  PUBLIC shadercache_test_shaders)
# This one does spend its time in its own code.
target_compile_options(shadercache_test_soundness PRIVATE -O2)
add_dependencies(shadercache_test_soundness shadercache-optimiser)

shadercache_library(shadercache_test_device
  SOURCES support/plain_device.cc
  PUBLIC shadercache_headers volk)
target_compile_definitions(shadercache_test_device PUBLIC VK_NO_PROTOTYPES)

add_library(no_leak_check OBJECT support/no_leak_check.cc)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  target_link_libraries(shadercache-optimiser PRIVATE no_leak_check)
  target_link_libraries(shadercache-front-end PRIVATE no_leak_check)
endif()

add_library(fork_ordering OBJECT support/fork_ordering.cc)
add_library(queue_ordering OBJECT support/queue_ordering.cc)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  target_sources(shadercache_process PRIVATE $<TARGET_OBJECTS:fork_ordering>)
  target_compile_definitions(shadercache_process PRIVATE vfork=ForkIntoOwnGroup)
  target_link_libraries(shadercached PRIVATE queue_ordering)
endif()

add_executable(layer-probe client/layer_probe.cc)
target_link_libraries(layer-probe PRIVATE shadercache_test_device)

add_library(fickle_loader MODULE support/fickle_loader.cc)
target_link_libraries(fickle_loader PRIVATE shadercache_defaults Vulkan::Headers ${CMAKE_DL_LIBS})
find_library(VULKAN_LOADER NAMES vulkan REQUIRED)
target_compile_definitions(fickle_loader PRIVATE REAL_LOADER="${VULKAN_LOADER}")
set_target_properties(fickle_loader PROPERTIES
  OUTPUT_NAME vulkan SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY fickle_loader)

# For the compiler's warnings and the linter. Tests build them against the installed package.
add_library(c_users OBJECT client/c_user.c client/pack_reader_test.c)
target_link_libraries(c_users PRIVATE shadercache_defaults shadercache_headers)

add_executable(shadercache-tests
  client/background_calls_test.cc client/blocking_calls_test.cc client/driver_cache_test.cc
  client/failover_test.cc client/first_contact_test.cc client/gather_test.cc client/layer_test.cc
  client/compile_cost_test.cc client/lying_daemon_test.cc
  client/manifest_test.cc client/stand_in_test.cc client/sync_test.cc client/work_list_test.cc
  compatibility/samples_test.cc compatibility/upgrade_test.cc
  compiler/front_end_test.cc
  compiler/d3d/container_test.cc compiler/d3d/reflect_test.cc
  compiler/passes/clamp_fetches_test.cc compiler/passes/drop_overwritten_outputs_test.cc
  compiler/passes/drop_unused_bindings_test.cc compiler/passes/guard_bindless_test.cc
  compiler/passes/hide_source_language_test.cc compiler/passes/hoist_samples_test.cc
  compiler/passes/mark_patch_levels_test.cc compiler/passes/raise_version_test.cc
  compiler/passes/repair_phis_test.cc compiler/passes/shield_plain_variables_test.cc
  compiler/passes/merge_interlocks_test.cc compiler/passes/strip_local_layouts_test.cc
  compiler/passes/trim_capabilities_test.cc compiler/pipeline/dxc_test.cc
  compiler/pipeline/game_size_test.cc
  compiler/pipeline/compile_test.cc compiler/pipeline/culprit_search_test.cc
  compiler/pipeline/compare_test.cc compiler/pipeline/device_checks_test.cc
  compiler/pipeline/dead_samples_test.cc compiler/pipeline/exact_floats_test.cc
  compiler/pipeline/proof_test.cc
  compiler/prover/budget_test.cc compiler/prover/pairs_test.cc compiler/prover/rules_test.cc
  compiler/spirv/parse_test.cc compiler/spirv/reflect_test.cc
  compiler/verifier/comparison_test.cc compiler/verifier/features_test.cc
  compiler/verifier/inputs_test.cc
  compiler/verifier/safety_test.cc compiler/verifier/sampling_test.cc
  compiler/verifier/stages_test.cc
  compiler/verifier/verifier_test.cc
  end_to_end/access_test.cc end_to_end/archive_test.cc end_to_end/backup_test.cc
  end_to_end/bad_input_test.cc end_to_end/command_test.cc end_to_end/container_corpus_test.cc
  end_to_end/container_test.cc end_to_end/corpus_test.cc end_to_end/daemon_test.cc
  end_to_end/doctor_test.cc end_to_end/explain_test.cc end_to_end/faults_test.cc
  end_to_end/fleet_farm_test.cc end_to_end/limits_test.cc end_to_end/load_test.cc
  end_to_end/log_test.cc end_to_end/miscompile_test.cc end_to_end/monitoring_test.cc
  end_to_end/newer_toolchain_test.cc
  end_to_end/own_passes_test.cc end_to_end/pack_command_test.cc end_to_end/package_test.cc
  end_to_end/prewarm_test.cc end_to_end/protocol_test.cc end_to_end/sandbox_test.cc
  end_to_end/self_test_test.cc end_to_end/settings_test.cc end_to_end/shared_tier_test.cc
  end_to_end/smoke_tests_test.cc
  end_to_end/source_test.cc end_to_end/upkeep_test.cc end_to_end/withdrawal_test.cc
  end_to_end/worker_faults_test.cc
  proto/bundle_test.cc base/child_process_test.cc proto/identity_test.cc
  server/background_policy_test.cc server/evidence_test.cc
  server/dispatcher_test.cc server/entry_cache_test.cc server/fair_share_test.cc
  server/job_book_test.cc server/monitor_test.cc
  server/scheduler_test.cc server/serving_policy_test.cc
  soundness/soundness_test.cc
  storage/bucket_test.cc storage/cards_test.cc storage/eviction_test.cc storage/faults_test.cc
  storage/fossilize_test.cc storage/local_cache_test.cc storage/memory_tier_test.cc
  storage/pack_test.cc storage/store_test.cc
  support/containers.cc support/fossilize.cc support/passes.cc support/screen.cc)
target_link_libraries(shadercache-tests PRIVATE
  shadercache_test_cluster shadercache_test_programs shadercache_test_shaders
  shadercache_test_soundness
  shadercache_server_core shadercache_cli_files shadercache_pack_writer shadercache_services
  shadercache_fossilize shadercache_manifest PkgConfig::httplib PkgConfig::rocksdb ZLIB::ZLIB
  PkgConfig::vkd3d_shader PkgConfig::xcb rapidcheck GTest::gmock GTest::gtest_main)
shadercache_precompile(shadercache-tests <gmock/gmock.h> <nlohmann/json.hpp> <rapidcheck.h>)
set_property(SOURCE end_to_end/container_corpus_test.cc PROPERTY COMPILE_DEFINITIONS
  SYSTEM_VKD3D="${vkd3d_shader_LINK_LIBRARIES}" SYSTEM_VKD3D_VERSION="${vkd3d_shader_VERSION}")
set_target_properties(shadercache-tests PROPERTIES BUILD_RPATH ${PROJECT_SOURCE_DIR}/.tools/vkd3d)
add_dependencies(shadercache-tests fickle_loader)
gtest_discover_tests(shadercache-tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 1800)

# Debian's Selenium is for Debian's Python.
foreach(suite compatibility/promises end_to_end/web_page deploy/debian deploy/prometheus)
  add_test(NAME ${suite} COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${suite}_test.py)
  set_tests_properties(${suite} PROPERTIES TIMEOUT 900 ENVIRONMENT
    "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support;SHADERCACHE_BUILD=${PROJECT_BINARY_DIR}")
endforeach()

# Once more without the newer lavapipe, as on a machine that has only Debian's.
add_test(NAME VerifierOnTheSystemDriver
  COMMAND shadercache-tests --gtest_filter=VerifierTest.*:InputsTest.*:SafetyTest.*:StagesTest.*)
set_tests_properties(VerifierOnTheSystemDriver PROPERTIES
  ENVIRONMENT_MODIFICATION VK_ADD_DRIVER_FILES=unset:)

add_executable(write-samples compatibility/write_samples.cc)
target_link_libraries(write-samples PRIVATE shadercache_test_cluster)

add_executable(mutation-bench bench/mutation_bench.cc)
target_link_libraries(mutation-bench PRIVATE shadercache_test_soundness shadercache_test_files)

add_executable(soundness soundness/main.cc)
target_link_libraries(soundness PRIVATE shadercache_test_soundness shadercache_test_files)

add_executable(proof-bench bench/proof_bench.cc)
target_link_libraries(proof-bench PRIVATE shadercache_test_shaders)

add_executable(hoist-bench bench/hoist_bench.cc)
target_link_libraries(hoist-bench PRIVATE shadercache_test_programs shadercache_test_shaders)

add_executable(nearby-bench bench/nearby_bench.cc)
target_link_libraries(nearby-bench PRIVATE shadercache_test_programs shadercache_pack_writer)

set(echo ${PROJECT_BINARY_DIR}/generated/echo.pb.cc ${PROJECT_BINARY_DIR}/generated/echo.grpc.pb.cc)
add_custom_command(OUTPUT ${echo}
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR}/bench
          --cpp_out=${PROJECT_BINARY_DIR}/generated --grpc_out=${PROJECT_BINARY_DIR}/generated
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> echo.proto
  DEPENDS bench/echo.proto)
add_executable(daemon-bench bench/daemon_bench.cc bench/peers.cc ${echo})
target_link_libraries(daemon-bench PRIVATE shadercache_test_programs gRPC::grpc++ PkgConfig::hiredis)

add_executable(driver-cache-bench bench/driver_cache_bench.cc)
target_link_libraries(driver-cache-bench PRIVATE shadercache_test_programs shadercache_verifier volk)

add_executable(load-bench
  bench/load/churn.cc bench/load/main.cc bench/load/million.cc bench/load/overload.cc
  bench/load/soak.cc bench/load/variants.cc)
target_link_libraries(load-bench PRIVATE
  shadercache_test_programs shadercache_server_core shadercache_services PkgConfig::httplib)

foreach(bench nearby-bench daemon-bench)
  target_compile_options(${bench} PRIVATE -O2)
endforeach()
