# All of this goes into the shared library too.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Digests, canonical options and request ids: free of gRPC and protobuf.
shadercache_library(shadercache_identity
  SOURCES identity/digest.cc identity/front_end_options.cc identity/options.cc
          identity/request_id.cc
  PRIVATE OpenSSL::Crypto)
shadercache_compile_alone(identity/digest.cc)

shadercache_library(shadercache_source_bundle SOURCES source/bundle.cc source/directives.cc)

set(generated ${PROJECT_BINARY_DIR}/generated)
# Only what has changed is copied from here, so that one .proto does not rebuild the world.
set(fresh ${CMAKE_CURRENT_BINARY_DIR}/fresh)
file(MAKE_DIRECTORY ${generated} ${fresh})
file(GLOB_RECURSE all_protos CONFIGURE_DEPENDS *.proto)

# Makes a library of what protoc writes for the named files: "cpp" messages or "grpc" services.
function(generated_library name kind)
  foreach(stem IN LISTS ARGN)
    set(base shadercache/${stem})
    if(kind STREQUAL "grpc")
      string(APPEND base .grpc)
    endif()
    add_custom_command(
      OUTPUT ${generated}/${base}.pb.cc ${generated}/${base}.pb.h
      COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --${kind}_out=${fresh}
              --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
              ${CMAKE_CURRENT_SOURCE_DIR}/shadercache/${stem}.proto
      COMMAND ${CMAKE_COMMAND} -E copy_if_different ${fresh}/${base}.pb.cc ${generated}/${base}.pb.cc
      COMMAND ${CMAKE_COMMAND} -E copy_if_different ${fresh}/${base}.pb.h ${generated}/${base}.pb.h
      DEPENDS ${all_protos})
    list(APPEND sources ${generated}/${base}.pb.cc)
  endforeach()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} SYSTEM PUBLIC ${generated})
endfunction()

generated_library(shadercache_generated_messages cpp
  v1/activity v1/admin v1/cache v1/d3d v1/driver_caches v1/farm v1/miss v1/options v1/reflection
  v1/report v1/shader v1/upkeep
  internal/entry internal/farm internal/fleet internal/front_end internal/optimiser internal/worker)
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

generated_library(shadercache_services grpc v1/admin v1/cache v1/driver_caches v1/farm v1/upkeep)
target_link_libraries(shadercache_services PUBLIC shadercache_generated_messages gRPC::grpc++)

shadercache_library(shadercache_messages
  SOURCES conversions.cc driver_cache_checks.cc entry_checks.cc json.cc valid_utf8.cc
  PUBLIC shadercache_identity shadercache_generated_messages nlohmann_json::nlohmann_json)
