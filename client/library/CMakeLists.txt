add_library(shadercache_headers INTERFACE)
target_include_directories(shadercache_headers INTERFACE ${PROJECT_SOURCE_DIR}/client/include)

shadercache_library(shadercache_heap SOURCES heap.cc PUBLIC shadercache_headers)

shadercache_library(shadercache_pack_api
  SOURCES pack_api.cc
  PUBLIC shadercache_headers shadercache_pack_reader)

shadercache_library(shadercache_engine
  SOURCES api.cc callback_thread.cc client.cc driver_cache_api.cc fetcher.cc local_parts.cc local_sync.cc
          part_fetch.cc profile.cc result.cc source.cc stand_in.cc thread_${os}.cc tiers.cc
  PUBLIC shadercache_headers shadercache_heap shadercache_local_cache shadercache_pack_api
         shadercache_command_search shadercache_rpc shadercache_source
  PRIVATE SPIRV-Headers::SPIRV-Headers)

add_library(shadercache_private_runtime OBJECT private_runtime.cc)
target_link_libraries(shadercache_private_runtime PRIVATE shadercache_engine)
if(SHADERCACHE_CLIENT_ONLY)
  target_compile_definitions(shadercache_engine PRIVATE SHADERCACHE_PRIVATE_RUNTIME)
endif()
if(only_layer)
  return()
endif()

# What users link is made of the objects of the libraries that follow.
function(bundle name kind file_name)
  list(TRANSFORM ARGN REPLACE ".+" "$<TARGET_OBJECTS:shadercache_\\0>")
  add_library(${name} ${kind} ${ARGN})
  target_link_libraries(${name} INTERFACE shadercache_headers)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME ${file_name} LINKER_LANGUAGE CXX
    ARCHIVE_OUTPUT_DIRECTORY ${output}/lib LIBRARY_OUTPUT_DIRECTORY ${output}/lib)
endfunction()

# The names of the API's functions.
set(api)
foreach(header pack.h shadercache.h)
  set(path ${PROJECT_SOURCE_DIR}/client/include/shadercache/${header})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(REGEX MATCHALL "\nSHC_API [^(]+" declarations "${text}")
  list(TRANSFORM declarations REPLACE ".* " "")
  list(APPEND api ${declarations})
endforeach()

bundle(shadercache_shared SHARED shadercache engine pack_api)
target_link_libraries(shadercache_shared PRIVATE shadercache_engine)
shadercache_export_only(shadercache_shared ${api})
if(WIN32)
  # LLD writes an import library that MSVC reads too.
  set_target_properties(shadercache_shared PROPERTIES IMPORT_PREFIX "" IMPORT_SUFFIX .lib)
else()
  set_target_properties(shadercache_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
endif()

if(NOT SHADERCACHE_CLIENT_ONLY)
  bundle(shadercache_pack STATIC shadercache-pack pack_api pack_reader)
  bundle(shadercache_static STATIC shadercache command command_search engine generated_messages heap identity local_cache
    messages net pack_api pack_reader rpc source source_bundle)
  add_library(shadercache_lazy_descriptors OBJECT lazy_descriptors.cc)
  target_link_libraries(shadercache_shared PRIVATE shadercache_lazy_descriptors)
  target_link_options(shadercache_lazy_descriptors INTERFACE
    LINKER:--wrap=_ZN6google8protobuf8internal20AddDescriptorsRunnerC1EPKNS1_15DescriptorTableE
    LINKER:--wrap=_ZN6google8protobuf8internal14AddDescriptorsEPKNS1_15DescriptorTableE)
  return()
endif()

target_link_libraries(shadercache_shared PRIVATE shadercache_private_runtime)
add_subdirectory(static)
