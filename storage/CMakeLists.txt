# These go into the client library too.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# What a game links. It takes none of the project's defaults, so that it needs no Abseil.
add_library(shadercache_pack_reader STATIC
  pack/decompress.cc pack/format.cc pack/reader.cc pack/untranscode.cc platform_${os}.cc)
target_include_directories(shadercache_pack_reader PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(shadercache_pack_reader PRIVATE
  $<TARGET_PROPERTY:shadercache_defaults,INTERFACE_COMPILE_OPTIONS>)
target_link_libraries(shadercache_pack_reader PRIVATE PkgConfig::zstd ZLIB::ZLIB)

shadercache_library(shadercache_local_cache
  SOURCES local/cache.cc local/files.cc local/segment.cc local/shared_cap.cc
  PUBLIC shadercache_identity shadercache_pack_reader)

shadercache_library(shadercache_pack_writer
  SOURCES pack/transcode.cc pack/writer.cc
  PUBLIC shadercache_identity shadercache_pack_reader
  PRIVATE PkgConfig::zstd SPIRV-Headers::SPIRV-Headers)

shadercache_library(shadercache_fossilize
  SOURCES fossilize.cc
  PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)

shadercache_library(shadercache_fossilize_writer
  SOURCES fossilize_writer.cc
  PUBLIC shadercache_pack_reader
  PRIVATE ZLIB::ZLIB)

shadercache_compile_alone(local/segment.cc pack/transcode.cc)
set_target_properties(shadercache_pack_writer shadercache_fossilize PROPERTIES EXCLUDE_FROM_ALL ON)

if(SHADERCACHE_CLIENT_ONLY)
  return()
endif()
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)

pkg_check_modules(rocksdb REQUIRED IMPORTED_TARGET rocksdb)
file(GLOB store_sources CONFIGURE_DEPENDS *.cc)
list(FILTER store_sources EXCLUDE REGEX "/(fossilize.*|platform_.*)[.]cc$")
shadercache_library(shadercache_storage
  SOURCES ${store_sources}
  PUBLIC shadercache_identity
  PRIVATE PkgConfig::rocksdb PkgConfig::zstd)

find_package(CURL REQUIRED)
find_package(pugixml CONFIG REQUIRED)
file(GLOB bucket_sources CONFIGURE_DEPENDS shared/*.cc)
shadercache_library(shadercache_bucket
  SOURCES ${bucket_sources}
  PRIVATE shadercache_identity CURL::libcurl pugixml::pugixml)
