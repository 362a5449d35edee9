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

shadercache_library(shadercache_test_files SOURCES support/await.cc support/files.cc)
target_compile_definitions(shadercache_test_files PUBLIC
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}"
  COMMAND_PATH="${PROJECT_BINARY_DIR}/bin/shadercache")

shadercache_library(shadercache_test_processes
  SOURCES support/ports.cc support/process.cc support/process_posix.cc
  PUBLIC shadercache_test_files nlohmann_json::nlohmann_json
  PRIVATE shadercache_net)

shadercache_library(shadercache_test_programs
  SOURCES support/programs.cc
  PUBLIC shadercache_test_processes shadercache_admin_client shadercache_engine shadercache_process)
add_dependencies(shadercache_test_programs client shadercached example_shaders)

shadercache_library(shadercache_test_cluster
  SOURCES support/cluster_servers.cc
  PUBLIC shadercache_test_programs shadercache_bucket)
add_executable(tcp-proxy support/tcp_proxy.cc)
target_link_libraries(tcp-proxy PRIVATE shadercache_defaults)
add_dependencies(shadercache_test_cluster tcp-proxy)

shadercache_library(shadercache_test_shaders
  SOURCES support/long_shaders.cc support/shader_runner.cc support/shaders.cc
  PUBLIC shadercache_pipeline shadercache_library_toolchain volk
  PRIVATE glslang::glslang $<TARGET_NAME_IF_EXISTS:glslang::SPIRV>
          glslang::glslang-default-resource-limits)
# glslang is built without the type information that this check needs.
target_compile_options(shadercache_test_shaders PRIVATE -fno-sanitize=vptr)

shadercache_library(shadercache_test_soundness
  SOURCES soundness/generator.cc soundness/interpreter.cc soundness/mutations.cc
          soundness/near_misses.cc soundness/pairs.cc soundness/runs.cc
          soundness/scalar_operations.cc
  PUBLIC shadercache_test_shaders)
# This one does spend its time in its own code.
target_compile_options(shadercache_test_soundness PRIVATE -O2)
shadercache_compile_alone(soundness/interpreter.cc)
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

add_subdirectory(game)

add_library(fickle_loader MODULE support/fickle_loader.cc)
target_link_libraries(fickle_loader PRIVATE shadercache_defaults Vulkan::Headers ${CMAKE_DL_LIBS})
find_library(VULKAN_LOADER NAMES vulkan REQUIRED)
target_compile_definitions(fickle_loader PRIVATE REAL_LOADER="${VULKAN_LOADER}")
set_target_properties(fickle_loader PROPERTIES
  OUTPUT_NAME vulkan SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY fickle_loader)

# For the compiler's warnings and the linter. Tests build them against the installed package.
add_library(c_users OBJECT client/allocator_user.c client/c_user.c client/pack_reader_test.c)
target_link_libraries(c_users PRIVATE shadercache_defaults shadercache_headers)
set_target_properties(c_users PROPERTIES UNITY_BUILD OFF)

# shadercache_tests(NAME SOURCES file... LINK target...)
function(shadercache_tests name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE
    ${ARG_LINK} shadercache_test_files rapidcheck GTest::gmock GTest::gtest_main)
endfunction()

# A file whose name ends in _test.cc joins one of five programs, by its path.
file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cc)
list(FILTER tests EXCLUDE REGEX "^windows/")
macro(take_tests variable pattern)
  set(${variable} ${tests})
  list(FILTER ${variable} INCLUDE REGEX ${pattern})
  list(FILTER tests EXCLUDE REGEX ${pattern})
endmacro()
take_tests(heavy_storage_tests "^storage/(bucket|pack)_test")
take_tests(file_format_tests "^storage/(fossilize|local|pack)")
take_tests(storage_tests "^storage/")
take_tests(recording_tests "^client/recording")
take_tests(server_tests "^server/")

# These start none of the project's programs.
file(GLOB server_fakes CONFIGURE_DEPENDS server/fakes/*.cc)
shadercache_tests(server-tests
  SOURCES ${server_tests} ${server_fakes}
  LINK shadercache_server shadercache_test_processes OpenSSL::SSL PkgConfig::rocksdb)
add_test(NAME server-tests COMMAND server-tests)

shadercache_tests(storage-tests
  SOURCES ${storage_tests}
  LINK shadercache_bucket shadercache_storage shadercache_test_processes PkgConfig::rocksdb)
add_test(NAME storage-tests COMMAND storage-tests)

shadercache_library(shadercache_test_archives SOURCES support/fossilize.cc PRIVATE ZLIB::ZLIB)
shadercache_tests(file-format-tests
  SOURCES ${file_format_tests}
  LINK shadercache_fossilize shadercache_local_cache shadercache_pack_writer
       shadercache_test_archives shadercache_test_processes ZLIB::ZLIB)
add_test(NAME file-format-tests COMMAND file-format-tests)

# These have the newer Vulkan headers.
shadercache_tests(recording-tests
  SOURCES ${recording_tests}
  LINK shadercache_native shadercache_pipeline_import shadercache_recording)
add_test(NAME recording-tests COMMAND recording-tests)
set_tests_properties(server-tests storage-tests file-format-tests recording-tests PROPERTIES TIMEOUT 1800)

shadercache_tests(shadercache-tests
  SOURCES ${tests} ${heavy_storage_tests}
          support/containers.cc support/passes.cc support/screen.cc
  LINK shadercache_test_archives shadercache_test_cluster shadercache_test_programs
       shadercache_test_shaders
       shadercache_test_soundness shadercache_cli_files shadercache_fossilize shadercache_manifest
       shadercache_pack_writer shadercache_server PkgConfig::rocksdb PkgConfig::vkd3d_shader
       PkgConfig::xcb ZLIB::ZLIB)
target_compile_definitions(shadercache-tests PRIVATE
  SYSTEM_VKD3D="${vkd3d_shader_LINK_LIBRARIES}" SYSTEM_VKD3D_VERSION="${vkd3d_shader_VERSION}")
set_target_properties(shadercache-tests PROPERTIES BUILD_RPATH ${PROJECT_SOURCE_DIR}/.tools/vkd3d)
add_dependencies(shadercache-tests fickle_loader)
gtest_discover_tests(shadercache-tests DISCOVERY_MODE PRE_TEST TEST_FILTER -PackageTest.*
  PROPERTIES TIMEOUT 1800)
# These run in one process, which installs once.
add_test(NAME PackageTest COMMAND shadercache-tests --gtest_filter=PackageTest.*)
set_tests_properties(PackageTest PROPERTIES TIMEOUT 1800)

# Set-up cannot install these compilers, so their tests exist only where a variable names them.
set(launcher_suites end_to_end/glslc_flags end_to_end/launcher windows/launcher)
foreach(compiler dxc slangc)
  string(TOUPPER SHADERCACHE_${compiler}_PROGRAM variable)
  if(DEFINED ENV{${variable}})
    list(APPEND launcher_suites end_to_end/${compiler}_launcher)
  endif()
endforeach()

# Debian's Selenium is for Debian's Python.
foreach(suite compatibility/promises end_to_end/web_page deploy/debian deploy/prometheus
              end_to_end/pipelines manual server/layers client/layer32 windows/library windows/package
              ${launcher_suites})
  add_test(NAME ${suite} COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${suite}_test.py)
  set_tests_properties(${suite} PROPERTIES TIMEOUT 900 ENVIRONMENT
    "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support;SHADERCACHE_BUILD=${PROJECT_BINARY_DIR}")
endforeach()

# Once more without the newer lavapipe, as on a machine that has only Debian's.
add_test(NAME VerifierOnTheSystemDriver
  COMMAND shadercache-tests --gtest_filter=VerifierTest.*:InputsTest.*:SafetyTest.*:StagesTest.*)
set_tests_properties(VerifierOnTheSystemDriver PROPERTIES
  ENVIRONMENT_MODIFICATION VK_ADD_DRIVER_FILES=unset:)

# Most tests wait for about half of their time, so test/run.sh gives two slots to a core. Those that
# compute for long take two slots, and long ones start first.
set_tests_properties(PackageTest VerifierOnTheSystemDriver deploy/debian end_to_end/web_page
  end_to_end/pipelines windows/library windows/package
  PROPERTIES PROCESSORS 2 COST 100)
set_tests_properties(server-tests storage-tests deploy/prometheus PROPERTIES COST 50)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_SOURCE_DIR}/schedule.cmake)

add_executable(write-samples compatibility/write_samples.cc)
target_link_libraries(write-samples PRIVATE shadercache_test_cluster shadercache_test_shaders)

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
add_executable(daemon-bench bench/daemon_bench.cc bench/echo_server.cc ${echo})
target_link_libraries(daemon-bench PRIVATE shadercache_test_programs gRPC::grpc++)

add_executable(redis-bench bench/redis_bench.cc bench/redis_server.cc)
if(SHADERCACHE_CLIENT_SOURCES)
  # It comes first, so that the library is the one that users get.
  target_link_libraries(redis-bench PRIVATE -L${PROJECT_BINARY_DIR}/lib -l:libshadercache.so.1)
  set_target_properties(redis-bench PROPERTIES BUILD_RPATH ${PROJECT_BINARY_DIR}/lib)
endif()
target_link_libraries(redis-bench PRIVATE shadercache_test_programs OpenSSL::SSL PkgConfig::hiredis)

add_executable(driver-cache-bench bench/driver_cache_bench.cc)
target_link_libraries(driver-cache-bench PRIVATE shadercache_test_programs shadercache_verifier volk)

add_executable(load-bench
  bench/load/churn.cc bench/load/main.cc bench/load/million.cc bench/load/overload.cc
  bench/load/soak.cc bench/load/variants.cc)
target_link_libraries(load-bench PRIVATE
  shadercache_test_programs shadercache_server)

foreach(bench nearby-bench daemon-bench redis-bench)
  target_compile_options(${bench} PRIVATE -O2)
endforeach()
