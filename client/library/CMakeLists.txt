find_package(SPIRV-Headers CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

add_library(shadercache_headers INTERFACE)
target_include_directories(shadercache_headers INTERFACE ${PROJECT_SOURCE_DIR}/client/include)

shadercache_library(shadercache_pack_api
  SOURCES pack_api.cc
  PUBLIC shadercache_headers shadercache_pack_reader)

shadercache_library(shadercache_engine
  SOURCES api.cc client.cc driver_cache_api.cc fetcher.cc profile.cc result.cc source.cc
          stand_in.cc tiers.cc
  PUBLIC shadercache_headers shadercache_local_cache shadercache_pack_api shadercache_rpc
         shadercache_source
  PRIVATE SPIRV-Headers::SPIRV-Headers)

# What users link is made of the objects of those, and of all that they use of the project's.
function(bundle name kind file_name)
  list(TRANSFORM ARGN REPLACE ".+" "$<TARGET_OBJECTS:shadercache_\\0>")
  add_library(${name} ${kind} ${ARGN})
  target_link_libraries(${name} INTERFACE shadercache_headers)
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME ${file_name} LINKER_LANGUAGE CXX
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

set(pack_parts pack_api pack_reader)
set(parts ${pack_parts} engine generated_messages identity local_cache messages rpc source source_bundle)
bundle(shadercache_pack STATIC shadercache-pack ${pack_parts})
bundle(shadercache_static STATIC shadercache ${parts})
bundle(shadercache_shared SHARED shadercache ${parts})

set_target_properties(shadercache_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 1 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(shadercache_shared PRIVATE
  shadercache_defaults gRPC::grpc++ protobuf::libprotobuf OpenSSL::Crypto PkgConfig::zstd ZLIB::ZLIB)
# It stays loaded, since protobuf keeps pointers into it, and gRPC threads.
target_link_options(shadercache_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)

target_sources(shadercache_shared PRIVATE lazy_descriptors.cc)
target_link_options(shadercache_shared PRIVATE
  LINKER:--wrap=_ZN6google8protobuf8internal20AddDescriptorsRunnerC1EPKNS1_15DescriptorTableE
  LINKER:--wrap=_ZN6google8protobuf8internal14AddDescriptorsEPKNS1_15DescriptorTableE)
