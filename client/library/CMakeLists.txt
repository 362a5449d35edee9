find_package(SPIRV-Headers CONFIG REQUIRED)

add_library(shadercache_headers INTERFACE)
target_include_directories(shadercache_headers INTERFACE ${PROJECT_SOURCE_DIR}/client/include)

shadercache_library(shadercache_pack_api
  SOURCES pack_api.cc
  PUBLIC shadercache_headers shadercache_pack_reader)

shadercache_library(shadercache_engine
  SOURCES api.cc callback_thread.cc client.cc driver_cache_api.cc fetcher.cc local_sync.cc
          profile.cc result.cc source.cc stand_in.cc tiers.cc
  PUBLIC shadercache_headers shadercache_local_cache shadercache_pack_api shadercache_rpc
         shadercache_source
  PRIVATE SPIRV-Headers::SPIRV-Headers)

# What users link is made of the objects of the libraries that follow.
function(bundle name kind file_name)
  list(TRANSFORM ARGN REPLACE ".+" "$<TARGET_OBJECTS:shadercache_\\0>")
  add_library(${name} ${kind} ${ARGN})
  target_link_libraries(${name} INTERFACE shadercache_headers)
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME ${file_name} LINKER_LANGUAGE CXX
    ARCHIVE_OUTPUT_DIRECTORY ${output}/lib LIBRARY_OUTPUT_DIRECTORY ${output}/lib)
endfunction()

bundle(shadercache_shared SHARED shadercache engine pack_api)
target_link_libraries(shadercache_shared PRIVATE shadercache_engine)
set_target_properties(shadercache_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 1 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# It stays loaded, since threads that have used it run its code when they end.
target_link_options(shadercache_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)

if(SHADERCACHE_CLIENT_ONLY)
  # The static library is one object in which only the API is visible, so that what it bundles
  # cannot meet a game's own protobuf or OpenSSL.
  add_executable(prelinked $<TARGET_OBJECTS:shadercache_engine> $<TARGET_OBJECTS:shadercache_pack_api>)
  target_link_libraries(prelinked PRIVATE shadercache_engine)
  set_target_properties(prelinked PROPERTIES LINKER_LANGUAGE CXX RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_options(prelinked PRIVATE -r -nostdlib -no-pie LINKER:--no-gc-sections
    LINKER:--force-group-allocation LINKER:--build-id=none)
  add_custom_command(OUTPUT shadercache.o DEPENDS prelinked VERBATIM
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=shc_* $<TARGET_FILE:prelinked> shadercache.o)
  bundle(shadercache_static STATIC shadercache)
  target_sources(shadercache_static PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/shadercache.o)
else()
  bundle(shadercache_pack STATIC shadercache-pack pack_api pack_reader)
  bundle(shadercache_static STATIC shadercache engine generated_messages identity local_cache
    messages net pack_api pack_reader rpc source source_bundle)
  target_sources(shadercache_shared PRIVATE lazy_descriptors.cc)
  target_link_options(shadercache_shared PRIVATE
    LINKER:--wrap=_ZN6google8protobuf8internal20AddDescriptorsRunnerC1EPKNS1_15DescriptorTableE
    LINKER:--wrap=_ZN6google8protobuf8internal14AddDescriptorsEPKNS1_15DescriptorTableE)
endif()
