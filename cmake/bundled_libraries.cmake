# The libraries that the client links statically, under the names that the system's would have.
# deploy/fetch_client_sources.sh unpacks the sources.

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
# The linker drops what is not used. A private C++ runtime lets the library replace operator new, and
# spares the command the time that loading one takes.
add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections)
if(WIN32)
  add_compile_definitions(_WIN32_WINNT=0x0A00 NOMINMAX WIN32_LEAN_AND_MEAN)
  # MinGW 10 would define this function a second time, after Clang.
  add_compile_definitions(__INTRINSIC_DEFINED___cpuidex)
  add_link_options(-static)
  # Clang faults std::stable_sort of GCC 12's library.
  add_compile_options(-Wno-deprecated-declarations)
else()
  # No symbol may be shared with a game's copy of a library.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-gnu-unique>)
  add_link_options(-static-libstdc++)
  add_compile_definitions(_FILE_OFFSET_BITS=64)
endif()

# These are headers only. A cross compiler must not see the rest of the host's headers.
set(host_headers ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${host_headers})
foreach(name CLI nlohmann spirv xxhash.h)
  find_path(folder_of_${name} ${name} PATHS /usr/include /usr/local/include REQUIRED NO_CMAKE_FIND_ROOT_PATH)
  file(CREATE_LINK ${folder_of_${name}}/${name} ${host_headers}/${name} SYMBOLIC)
endforeach()
include_directories(SYSTEM ${host_headers})
foreach(name CLI11::CLI11 nlohmann_json::nlohmann_json SPIRV-Headers::SPIRV-Headers)
  add_library(${name} INTERFACE IMPORTED)
endforeach()

if(WIN32)
  # GCC 12's library reads a path from a std::string as Latin-1, though it writes one as UTF-8. This
  # copy of its header reads UTF-8, as later versions do.
  find_file(path_header bits/fs_path.h PATHS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES} NO_DEFAULT_PATH REQUIRED)
  file(READ ${path_header} text)
  string(REPLACE "_UCvt : std::codecvt<wchar_t, char, std::mbstate_t>" "_UCvt : std::codecvt_utf8_utf16<wchar_t>"
    text "${text}")
  file(CONFIGURE OUTPUT ${host_headers}/bits/fs_path.h CONTENT "@text@" @ONLY)
endif()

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

  # The client spends little time in Abseil.
  set(CMAKE_CXX_FLAGS_RELEASE "-Os -DNDEBUG")
  set(ABSL_PROPAGATE_CXX_STD ON)
  add_subdirectory(${SHADERCACHE_CLIENT_SOURCES}/abseil abseil EXCLUDE_FROM_ALL SYSTEM)
endblock()

# bundled_c_library(NAME ALIAS INCLUDE_FOLDER FILE...)
# Their own builds need Go, or spend longer on looking for libraries than on compiling.
function(bundled_c_library name alias include)
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${ARGN})
  add_library(${alias} ALIAS ${name})
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF IS_BUNDLED ON)
  target_include_directories(${name} SYSTEM PUBLIC ${include})
  target_compile_options(${name} PRIVATE -w)
  foreach(function malloc calloc realloc free)
    target_compile_definitions(${name} PRIVATE $<$<COMPILE_LANGUAGE:C>:${function}=shadercache_${function}>)
  endforeach()
  target_link_libraries(${name} PRIVATE $<LINK_ONLY:shadercache_heap>)
endfunction()

set(BORINGSSL_ROOT ${SHADERCACHE_CLIENT_SOURCES}/boringssl/)
include(${BORINGSSL_ROOT}android-sources.cmake)
bundled_c_library(boringssl OpenSSL::SSL ${BORINGSSL_ROOT}src/include ${crypto_sources} ${ssl_sources})
add_library(OpenSSL::Crypto ALIAS boringssl)
target_compile_definitions(boringssl PRIVATE BORINGSSL_IMPLEMENTATION OPENSSL_SMALL _GNU_SOURCE)
# All that takes time is in assembly.
target_compile_options(boringssl PRIVATE -Os "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti>")
if(WIN32)
  find_program(NASM nasm REQUIRED)
  foreach(source IN LISTS crypto_sources_win_x86_64)
    cmake_path(GET source STEM stem)
    add_custom_command(OUTPUT ${stem}.obj COMMAND ${NASM} -f win64 -o ${stem}.obj ${source} DEPENDS ${source})
    target_sources(boringssl PRIVATE ${stem}.obj)
  endforeach()
  target_link_libraries(boringssl PRIVATE ws2_32)
else()
  enable_language(ASM)
  target_sources(boringssl PRIVATE ${crypto_sources_linux_${CMAKE_SYSTEM_PROCESSOR}})
  target_compile_options(boringssl PRIVATE -Wa,--noexecstack)
endif()

set(nghttp2 ${SHADERCACHE_CLIENT_SOURCES}/nghttp2/lib)
file(GLOB sources ${nghttp2}/*.c)
bundled_c_library(nghttp2 PkgConfig::nghttp2 ${nghttp2}/includes ${sources})
block()
  file(STRINGS ${nghttp2}/../CMakeLists.txt project_line REGEX "^project")
  string(REGEX MATCH "([0-9]+)[.]([0-9]+)[.]([0-9]+)" PACKAGE_VERSION "${project_line}")
  math(EXPR PACKAGE_VERSION_NUM "${CMAKE_MATCH_1} << 16 | ${CMAKE_MATCH_2} << 8 | ${CMAKE_MATCH_3}")
  configure_file(${nghttp2}/includes/nghttp2/nghttp2ver.h.in include/nghttp2/nghttp2ver.h @ONLY)
endblock()
target_compile_options(nghttp2 PRIVATE -Os)
target_compile_definitions(nghttp2 PUBLIC NGHTTP2_STATICLIB PRIVATE
  "$<IF:$<BOOL:${WIN32}>,WIN32;HAVE_WINDOWS_H;HAVE_GETTICKCOUNT64,HAVE_ARPA_INET_H;HAVE_CLOCK_GETTIME;HAVE_DECL_CLOCK_MONOTONIC>")

set(zstd ${SHADERCACHE_CLIENT_SOURCES}/zstd/lib)
file(GLOB sources ${zstd}/common/*.c ${zstd}/compress/*.c ${zstd}/decompress/*.c ${zstd}/dictBuilder/*.c)
bundled_c_library(zstd PkgConfig::zstd ${zstd} ${sources})
# It has several decoders for each job. These are the ones for small inputs.
target_compile_definitions(zstd PRIVATE ZSTD_DISABLE_ASM ZSTD_TRACE=0 HUF_FORCE_DECOMPRESS_X1
  ZSTD_FORCE_DECOMPRESS_SEQUENCES_SHORT ZSTDLIB_VISIBLE= ZSTDERRORLIB_VISIBLE= ZDICTLIB_VISIBLE=)

set(zlib ${SHADERCACHE_CLIENT_SOURCES}/zlib)
set(sources adler32.c compress.c crc32.c deflate.c inffast.c inflate.c inftrees.c trees.c uncompr.c zutil.c)
list(TRANSFORM sources PREPEND ${zlib}/)
bundled_c_library(zlib ZLIB::ZLIB ${zlib} ${sources})
