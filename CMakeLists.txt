cmake_minimum_required(VERSION 3.25)
project(shadercache VERSION 0.2.0 LANGUAGES C CXX)

option(SHADERCACHE_TESTS "Build the tests and benchmarks" OFF)
option(SHADERCACHE_FUZZ "Link the libFuzzer targets; the asan preset sets what they need" OFF)
option(SHADERCACHE_WERROR "Treat compiler warnings as errors" OFF)
set(SHADERCACHE_CLIENT_SOURCES "" CACHE PATH
  "From deploy/fetch_client_sources.sh. Without it the client links the system's shared libraries")
option(SHADERCACHE_WINDOWS "Also build the client for Windows, with MinGW" OFF)
option(SHADERCACHE_LAYER_32 "Also build the layer for 32-bit games" OFF)
option(SHADERCACHE_CLIENT_ONLY "Set by cmake/thin_client.cmake, for the build that it starts" OFF)
option(CMAKE_UNITY_BUILD "Compile the files of a folder in batches" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(SHADERCACHE_CLIENT_ONLY)
  set(output ${SHADERCACHE_OUTPUT})
else()
  set(output ${PROJECT_BINARY_DIR})
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${output}/bin)
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # The base lets checkouts in different folders share the cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
  set(CMAKE_C_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

include(cmake/exports.cmake)
include(cmake/unity.cmake)

# The end of the name of a source file that is for one system.
if(WIN32)
  set(os windows)
else()
  set(os posix)
endif()

find_package(Threads REQUIRED)
if(SHADERCACHE_CLIENT_ONLY)
  include(cmake/bundled_libraries.cmake)
else()
  include(cmake/system_libraries.cmake)
endif()

# What all of the project's own code is compiled with.
add_library(shadercache_defaults INTERFACE)
target_include_directories(shadercache_defaults INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(shadercache_defaults INTERFACE SHADERCACHE_VERSION="${PROJECT_VERSION}")
# Designated initializers leave members out on purpose, and GCC misreads absl::InlinedVector's moves.
target_compile_options(shadercache_defaults INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>
  $<$<BOOL:${SHADERCACHE_WERROR}>:-Werror>)
target_link_libraries(shadercache_defaults INTERFACE
  absl::status absl::statusor absl::strings absl::str_format absl::time absl::cleanup
  absl::flat_hash_map absl::flat_hash_set absl::inlined_vector Threads::Threads)

if(NOT WIN32)
  # The command tells by the build id whether a running daemon is of its own build.
  target_link_options(shadercache_defaults INTERFACE LINKER:--as-needed LINKER:--build-id)
endif()
# A sanitizer leaves its symbols in a shared library for the program to define.
if(NOT WIN32 AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  target_link_options(shadercache_defaults INTERFACE LINKER:-z,defs)
endif()

# shadercache_library(NAME SOURCES file... [PUBLIC target...] [PRIVATE target...])
function(shadercache_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC shadercache_defaults ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

if(SHADERCACHE_CLIENT_ONLY AND CMAKE_SIZEOF_VOID_P EQUAL 4)
  set(only_layer ON)
endif()

add_subdirectory(proto)
add_subdirectory(storage)
add_subdirectory(client)
if(NOT SHADERCACHE_CLIENT_ONLY)
  add_subdirectory(base)
  add_subdirectory(compiler)
  add_subdirectory(compiler/external)
  add_subdirectory(compiler/native)
  add_subdirectory(server)
  add_subdirectory(client/examples)
  add_subdirectory(deploy)
endif()
if(WIN32)
  add_subdirectory(deploy/windows)
endif()
if(SHADERCACHE_TESTS AND WIN32)
  add_subdirectory(test/windows)
elseif(SHADERCACHE_TESTS)
  enable_testing()
  add_subdirectory(test)
  add_subdirectory(test/fuzz)
endif()
shadercache_batch_sources(${PROJECT_SOURCE_DIR})
