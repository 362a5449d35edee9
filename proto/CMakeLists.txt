# All of this goes into the shared library too.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Digests, canonical options and request ids: free of gRPC and protobuf.
shadercache_library(shadercache_identity
  SOURCES identity/checksum.cc identity/digest.cc identity/front_end_options.cc identity/options.cc
          identity/request_id.cc
  PRIVATE OpenSSL::Crypto)
shadercache_compile_alone(identity/checksum.cc identity/digest.cc)

shadercache_library(shadercache_source_bundle SOURCES source/bundle.cc source/directives.cc)

# The command lines of other compilers, and their bundles.
shadercache_library(shadercache_command
  SOURCES command/bundle.cc command/command_line.cc command/compilers.cc command/flags.cc)

set(generated ${PROJECT_BINARY_DIR}/generated)
# Only what has changed is copied from here, so that one .proto does not rebuild the world.
set(fresh ${CMAKE_CURRENT_BINARY_DIR}/fresh)
file(MAKE_DIRECTORY ${generated} ${fresh})
file(GLOB_RECURSE all_protos CONFIGURE_DEPENDS *.proto)

# Makes a library of what protoc writes for the named files: "cpp" messages or "grpc" services.
function(generated_library name kind)
  if(SHADERCACHE_CLIENT_ONLY)
    set(protoc ${SHADERCACHE_PROTOC} --cpp_opt=lite)
  else()
    set(protoc protobuf::protoc --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  endif()
  set(sources)
  foreach(stem IN LISTS ARGN)
    set(base shadercache/${stem})
    if(kind STREQUAL "grpc")
      string(APPEND base .grpc)
    endif()
    add_custom_command(
      OUTPUT ${generated}/${base}.pb.cc ${generated}/${base}.pb.h
      COMMAND ${protoc} -I ${CMAKE_CURRENT_SOURCE_DIR} --${kind}_out=${fresh}
              ${CMAKE_CURRENT_SOURCE_DIR}/shadercache/${stem}.proto
      COMMAND ${CMAKE_COMMAND} -E copy_if_different ${fresh}/${base}.pb.cc ${generated}/${base}.pb.cc
      COMMAND ${CMAKE_COMMAND} -E copy_if_different ${fresh}/${base}.pb.h ${generated}/${base}.pb.h
      DEPENDS ${all_protos})
    list(APPEND sources ${generated}/${base}.pb.cc)
  endforeach()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} SYSTEM PUBLIC ${generated})
endfunction()

set(contract
  v1/activity v1/admin v1/cache v1/commands v1/d3d v1/driver_caches v1/farm v1/lists v1/miss
  v1/options v1/pipelines v1/reflection v1/report v1/shader v1/upkeep)
if(SHADERCACHE_CLIENT_ONLY)
  set(json ${SHADERCACHE_HOST_BUILD}/generated/shadercache/v1/json)
else()
  set(json ${generated}/shadercache/v1/json)
endif()
set_source_files_properties(${json}.cc PROPERTIES COMPILE_OPTIONS -Os)
shadercache_library(shadercache_messages
  SOURCES command/word_list.cc conversions.cc driver_cache_checks.cc json.cc json_values.cc list_csv.cc
          pipeline_descriptions.cc valid_utf8.cc ${json}.cc
  PUBLIC shadercache_identity shadercache_generated_messages nlohmann_json::nlohmann_json)

add_subdirectory(vulkan)

if(SHADERCACHE_CLIENT_ONLY)
  generated_library(shadercache_generated_messages cpp ${contract})
  target_link_libraries(shadercache_generated_messages PUBLIC protobuf::libprotobuf-lite)
  # A hit reads only two of the files, and the others are kept small.
  set_source_files_properties(${generated}/shadercache/v1/cache.pb.cc ${generated}/shadercache/v1/shader.pb.cc
    PROPERTIES COMPILE_OPTIONS -O2)
  target_compile_options(shadercache_generated_messages PRIVATE -Os)
  target_compile_options(shadercache_messages PRIVATE -Os)
  # Options are checked and encoded once for a profile, and never for a hit.
  set_source_files_properties(identity/front_end_options.cc identity/options.cc PROPERTIES COMPILE_OPTIONS -Os)
  configure_file(${json}.h ${generated}/shadercache/v1/json.h COPYONLY)
  return()
endif()

generated_library(shadercache_generated_messages cpp ${contract}
  internal/entry internal/farm internal/fleet internal/front_end internal/lists internal/optimiser
  internal/pipelines internal/worker)
target_link_libraries(shadercache_generated_messages PUBLIC protobuf::libprotobuf)
# protoc gives two tables the same names in every file, so a batch renames them. Other versions of
# protoc may repeat other names.
if(Protobuf_VERSION MATCHES "^3[.]21[.]")
  set_target_properties(shadercache_generated_messages PROPERTIES
    UNITY_BUILD_UNIQUE_ID UNITY_ID
    UNITY_BUILD_CODE_BEFORE_INCLUDE [[
#include <google/protobuf/generated_message_reflection.h>
#define PASTE_TOKENS(name, id) name##id
#define WITH_ID(name, id) PASTE_TOKENS(name, id)
#define schemas WITH_ID(schemas_, UNITY_ID)
#define file_default_instances WITH_ID(file_default_instances_, UNITY_ID)]])
else()
  set_target_properties(shadercache_generated_messages PROPERTIES UNITY_BUILD OFF)
endif()

generated_library(shadercache_services grpc
  v1/admin v1/cache v1/driver_caches v1/farm v1/pipelines v1/upkeep)
target_link_libraries(shadercache_services PUBLIC shadercache_generated_messages gRPC::grpc++)

target_sources(shadercache_messages PRIVATE entry_checks.cc read_options.cc)

add_executable(json-generator json_generator.cc)
target_link_libraries(json-generator PRIVATE shadercache_defaults shadercache_generated_messages)
set_target_properties(json-generator PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT ${json}.h ${json}.cc
  COMMAND json-generator ${fresh}/json.h ${fresh}/json.cc
  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${fresh}/json.h ${json}.h
  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${fresh}/json.cc ${json}.cc
  DEPENDS json-generator)
add_custom_target(shadercache_json_code DEPENDS ${json}.h ${json}.cc)
add_dependencies(shadercache_messages shadercache_json_code)
