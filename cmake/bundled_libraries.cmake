# The libraries that the client links statically, under the names that the system's would have.
# deploy/fetch_client_sources.sh unpacks the sources.

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
# The linker drops what is not used, and no symbol may be shared with a game's copy of a library.
add_compile_options(-ffunction-sections -fdata-sections $<$<COMPILE_LANGUAGE:CXX>:-fno-gnu-unique>)
add_link_options(LINKER:--gc-sections)

block()
  set(CMAKE_UNITY_BUILD OFF)
  set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
  set(CMAKE_POLICY_DEFAULT_CMP0063 NEW)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_CXX_VISIBILITY_PRESET hidden)
  string(APPEND CMAKE_C_FLAGS " -w")
  string(APPEND CMAKE_CXX_FLAGS " -w")

  set(protobuf_BUILD_TESTS OFF)
  set(protobuf_BUILD_PROTOC_BINARIES OFF)
  set(protobuf_INSTALL OFF)
  set(protobuf_WITH_ZLIB OFF)
  add_subdirectory(${SHADERCACHE_CLIENT_SOURCES}/protobuf protobuf EXCLUDE_FROM_ALL SYSTEM)

  # The client spends little time in Abseil, or in BoringSSL outside its assembly.
  set(CMAKE_CXX_FLAGS_RELEASE "-Os -DNDEBUG")
  set(ABSL_PROPAGATE_CXX_STD ON)
  add_subdirectory(${SHADERCACHE_CLIENT_SOURCES}/abseil abseil EXCLUDE_FROM_ALL SYSTEM)
endblock()

# BoringSSL's own build needs Go, and this list of its files does not.
enable_language(ASM)
set(BORINGSSL_ROOT ${SHADERCACHE_CLIENT_SOURCES}/boringssl/)
include(${BORINGSSL_ROOT}android-sources.cmake)
add_library(boringssl STATIC EXCLUDE_FROM_ALL
  ${crypto_sources} ${ssl_sources} ${crypto_sources_linux_${CMAKE_SYSTEM_PROCESSOR}})
target_include_directories(boringssl SYSTEM PUBLIC ${BORINGSSL_ROOT}src/include)
target_compile_definitions(boringssl PRIVATE BORINGSSL_IMPLEMENTATION OPENSSL_SMALL _GNU_SOURCE)
target_compile_options(boringssl PRIVATE -Os -w -Wa,--noexecstack
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti>")
set_target_properties(boringssl PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
add_library(OpenSSL::SSL ALIAS boringssl)
add_library(OpenSSL::Crypto ALIAS boringssl)

# Its own build would spend longer on looking for libraries than on compiling.
set(nghttp2 ${SHADERCACHE_CLIENT_SOURCES}/nghttp2/lib)
file(GLOB nghttp2_sources ${nghttp2}/*.c)
add_library(nghttp2 STATIC EXCLUDE_FROM_ALL ${nghttp2_sources})
block()
  file(STRINGS ${nghttp2}/../CMakeLists.txt project_line REGEX "^project")
  string(REGEX MATCH "([0-9]+)[.]([0-9]+)[.]([0-9]+)" PACKAGE_VERSION "${project_line}")
  math(EXPR PACKAGE_VERSION_NUM "${CMAKE_MATCH_1} << 16 | ${CMAKE_MATCH_2} << 8 | ${CMAKE_MATCH_3}")
  configure_file(${nghttp2}/includes/nghttp2/nghttp2ver.h.in include/nghttp2/nghttp2ver.h @ONLY)
endblock()
target_include_directories(nghttp2 SYSTEM PUBLIC ${nghttp2}/includes ${PROJECT_BINARY_DIR}/include)
target_compile_definitions(nghttp2 PUBLIC NGHTTP2_STATICLIB
  PRIVATE HAVE_ARPA_INET_H HAVE_CLOCK_GETTIME HAVE_DECL_CLOCK_MONOTONIC)
set_target_properties(nghttp2 PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
add_library(PkgConfig::nghttp2 ALIAS nghttp2)

# The system's archives of these two will do.
set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
find_package(ZLIB REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
