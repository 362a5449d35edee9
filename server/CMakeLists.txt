find_package(spdlog CONFIG REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(toml REQUIRED IMPORTED_TARGET tomlplusplus)

# All but its services.
shadercache_library(shadercache_server_core
  SOURCES common/log.cc common/thread_pool.cc core/core.cc
          access/access_file.cc access/authenticator.cc access/grant.cc
          cache/ban_sweeper.cc cache/catalogue.cc cache/dispatcher.cc cache/driver_caches.cc
          cache/entry_cache.cc cache/evidence.cc cache/explanation.cc cache/fleet_search.cc
          cache/invalidation_log.cc cache/miss_diagnosis.cc cache/outbox.cc
          cache/pack_proofs.cc cache/pin_upgrade.cc
          cache/pins.cc cache/producer.cc cache/purge.cc cache/ready_entry.cc cache/recent_names.cc
          cache/reverifier.cc cache/serving_policy.cc cache/shader_request.cc cache/source_entry.cc
          cache/withdrawals.cc
          checks/background_checks.cc checks/entry_checker.cc checks/required_smoke_tests.cc
          farm/errand_board.cc farm/errand_keys.cc farm/errand_runner.cc farm/foreman.cc
          farm/from_cache.cc farm/intake.cc farm/job_book.cc
          fleet/fleet.cc fleet/fleet_log.cc fleet/leases.cc fleet/link_state.cc fleet/joining.cc
          fleet/pin_history.cc fleet/shared_tier.cc fleet/valkey.cc
          monitor/activity.cc monitor/counters.cc monitor/history.cc monitor/metrics.cc
          workers/await_job.cc workers/compare_job.cc workers/device_probe.cc
          workers/fair_share.cc workers/find_toolchains.cc workers/probe.cc workers/run_job.cc
          workers/scheduler.cc workers/worker_process.cc
  PUBLIC shadercache_bucket shadercache_messages shadercache_process shadercache_sandbox shadercache_storage
  PRIVATE OpenSSL::Crypto PkgConfig::hiredis PkgConfig::prometheus PkgConfig::toml spdlog::spdlog)
shadercache_precompile(shadercache_server_core)

find_path(GRPC_PROTO_DIR grpc/health/v1/health.proto PATH_SUFFIXES ../share/grpc-proto REQUIRED)
set(generated ${PROJECT_BINARY_DIR}/generated)
set(health ${generated}/grpc/health/v1/health.pb.cc ${generated}/grpc/health/v1/health.grpc.pb.cc)
add_custom_command(OUTPUT ${health}
  COMMAND protobuf::protoc -I ${GRPC_PROTO_DIR} --cpp_out=${generated} --grpc_out=${generated}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> grpc/health/v1/health.proto)

add_executable(shadercached
  daemon.cc main.cc access/tls.cc
  config/config.cc config/environment.cc config/exposure.cc config/file.cc config/options.cc
  config/values.cc
  rpc/admin_service.cc rpc/cache_service.cc rpc/compile_call.cc rpc/driver_cache_service.cc
  rpc/farm_service.cc rpc/guard.cc rpc/health_service.cc rpc/lookup_call.cc rpc/response_writer.cc
  rpc/rpc_server.cc rpc/upkeep_service.cc ${health}
  web/http_server.cc web/routes.cc web/views.cc)
target_link_libraries(shadercached PRIVATE
  shadercache_allocator shadercache_server_core shadercache_services gRPC::grpc++_reflection
  CLI11::CLI11 OpenSSL::SSL PkgConfig::httplib PkgConfig::toml)
shadercache_precompile(shadercached <grpcpp/grpcpp.h>)
add_dependencies(shadercached shadercache-worker)

# The web page lies beside the programs, in the build as where they are installed.
find_file(CHART_JS chart.min.js PATH_SUFFIXES ../share/javascript/chart.js REQUIRED)
file(GLOB page CONFIGURE_DEPENDS web/page/*.css web/page/*.html web/page/*.js web/page/*.svg)
foreach(file IN LISTS page CHART_JS)
  get_filename_component(name ${file} NAME)
  configure_file(${file} ${PROJECT_BINARY_DIR}/share/shadercache/web/${name} COPYONLY)
endforeach()
