# A 32-bit build makes only the layer, whose size matters more than the speed of a hit.
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  add_compile_options(-Os)
endif()

set(CMAKE_POSITION_INDEPENDENT_CODE ON)

shadercache_library(shadercache_net
  SOURCES net/grpc_channel.cc net/credentials.cc net/grpc_wire.cc net/http2_session.cc net/link_meter.cc net/log.cc
          net/socket.cc net/system_${os}.cc net/system_trust_${os}.cc net/tls.cc net/transport.cc
  PUBLIC shadercache_messages OpenSSL::SSL
  PRIVATE PkgConfig::nghttp2 shadercache_source "$<$<BOOL:${WIN32}>:crypt32;ws2_32>")

# wincrypt.h has macros with the names of OpenSSL's types.
shadercache_compile_alone(net/system_trust_windows.cc net/system_windows.cc)

shadercache_library(shadercache_rpc
  SOURCES rpc/batch_exchange.cc rpc/cache_calls.cc rpc/channel_set.cc rpc/connection.cc
          rpc/driver_cache_exchange.cc rpc/pipeline_calls.cc rpc/retry.cc rpc/rpc.cc rpc/server_list.cc
  PUBLIC shadercache_net shadercache_pack_reader absl::function_ref)

shadercache_library(shadercache_source
  SOURCES source/file_names.cc source/gather.cc source/text_file.cc
  PUBLIC shadercache_pack_reader shadercache_source_bundle)

shadercache_library(shadercache_command_search
  SOURCES command/conditions.cc command/gather_command.cc command/include_search.cc command/statements.cc
  PUBLIC shadercache_command shadercache_source)
# They go into the library, where few programs use them.
target_compile_options(shadercache_command_search PRIVATE -Os)
target_compile_options(shadercache_command PRIVATE -Os)

add_subdirectory(library)
add_subdirectory(layer)
if(only_layer)
  return()
endif()

shadercache_library(shadercache_admin_client
  SOURCES rpc/admin_client.cc rpc/farm_client.cc
  PUBLIC shadercache_rpc)

shadercache_library(shadercache_cli_files
  SOURCES cli/compile_cost.cc cli/depfile.cc cli/file_kind.cc cli/file_system_${os}.cc cli/files.cc
          cli/folder_walk.cc cli/input.cc cli/output_set.cc cli/text.cc cli/work_list.cc
  PUBLIC shadercache_engine)

shadercache_library(shadercache_pipeline_import
  SOURCES cli/prewarm/capture_entry.cc cli/prewarm/pipeline_import.cc
  PUBLIC shadercache_rpc shadercache_vulkan)

shadercache_library(shadercache_manifest
  SOURCES cli/glslc_flags.cc cli/key_options.cc cli/prewarm/manifest.cc
  PUBLIC shadercache_command shadercache_headers shadercache_messages shadercache_source CLI11::CLI11)

shadercache_library(shadercache_launcher
  SOURCES launcher/daemon_link.cc launcher/delivery.cc launcher/launcher.cc launcher/uncached_counts.cc
  PUBLIC shadercache_cli_files)
target_sources(shadercache_cli_files PRIVATE
  launcher/local_compiler.cc launcher/process_${os}.cc launcher/response_file.cc)

add_executable(shadercache
  cli/backup_command.cc cli/doctor/daemon_checks.cc cli/doctor/reachability.cc cli/doctor_command.cc
  cli/common_options.cc cli/compile_command.cc cli/compile_files.cc cli/compile_reporter.cc
  cli/explain_command.cc cli/farm_options.cc cli/launch_command.cc cli/local_daemon_${os}.cc
  cli/main.cc cli/output_format.cc
  cli/outage_note.cc cli/overwrite_check.cc cli/pack_check_command.cc cli/pack_command.cc
  cli/list_command.cc cli/pipelines_command.cc cli/prewarm/job_feed.cc cli/prewarm/job_report.cc cli/prewarm/shader_stream.cc
  cli/prewarm_command.cc cli/profile.cc cli/reverify_command.cc cli/selftest_command.cc
  cli/short_key.cc cli/standard_streams_${os}.cc cli/stats_command.cc
  cli/upkeep_commands.cc cli/verify_command.cc)
target_link_libraries(shadercache PRIVATE
  shadercache_admin_client shadercache_cli_files shadercache_fossilize shadercache_manifest
  shadercache_launcher shadercache_pack_writer shadercache_pipeline_import)

if(WIN32)
  enable_language(RC)
  target_sources(shadercache PRIVATE cli/shadercache.rc)
  target_link_options(shadercache PRIVATE -municode)
else()
  target_sources(shadercache PRIVATE cli/build_id.cc cli/local_compilers.cc)
endif()

set(client_products shadercache shadercache_shared shadercache_static VkLayer_shadercache)
if(SHADERCACHE_CLIENT_ONLY)
  if(NOT WIN32)
    # A build starts it once for each shader, and relocating it would be a tenth of a hit.
    target_link_options(shadercache PRIVATE -static-libgcc -no-pie)
    set_target_properties(shadercache PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  endif()
  install(TARGETS shadercache shadercache_shared
    RUNTIME DESTINATION bin LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
else()
  add_custom_target(client ALL)
  if(SHADERCACHE_CLIENT_SOURCES)
    include(${PROJECT_SOURCE_DIR}/cmake/thin_client.cmake)
  else()
    add_dependencies(client ${client_products})
  endif()
endif()
