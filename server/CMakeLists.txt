find_package(spdlog CONFIG REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(toml REQUIRED IMPORTED_TARGET tomlplusplus)

set(generated ${PROJECT_BINARY_DIR}/generated)
set(health ${generated}/grpc/health/v1/health.pb.cc ${generated}/grpc/health/v1/health.grpc.pb.cc)
add_custom_command(OUTPUT ${health}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto --cpp_out=${generated} --grpc_out=${generated}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> grpc/health/v1/health.proto
  DEPENDS ${PROJECT_SOURCE_DIR}/proto/grpc/health/v1/health.proto)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cc)
shadercache_library(shadercache_server
  SOURCES ${sources} ${health}
  PUBLIC shadercache_bucket shadercache_messages shadercache_process shadercache_sandbox
         shadercache_services shadercache_storage CLI11::CLI11 PkgConfig::httplib
  PRIVATE shadercache_command shadercache_pack_writer shadercache_source_bundle gRPC::grpc++_reflection
          OpenSSL::SSL PkgConfig::hiredis PkgConfig::prometheus
          PkgConfig::toml spdlog::spdlog)

add_executable(shadercached main.cc)
target_link_libraries(shadercached PRIVATE shadercache_allocator shadercache_server)
add_dependencies(shadercached shadercache-pipeline-builder shadercache-worker)

# The web page lies beside the programs, in the build as where they are installed.
find_file(CHART_JS chart.min.js PATH_SUFFIXES ../share/javascript/chart.js REQUIRED)
file(GLOB page CONFIGURE_DEPENDS web/page/*.css web/page/*.html web/page/*.js web/page/*.svg)
foreach(file IN LISTS page CHART_JS)
  get_filename_component(name ${file} NAME)
  configure_file(${file} ${PROJECT_BINARY_DIR}/share/shadercache/web/${name} COPYONLY)
endforeach()
