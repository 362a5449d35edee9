# The system's libraries that several folders use.

find_package(PkgConfig REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(SPIRV-Headers CONFIG REQUIRED)
find_package(VulkanHeaders CONFIG REQUIRED)
# From version 22 on, only protobuf's own package knows what it must link. Debian 12 has none.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
find_package(gRPC CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

# With the system's allocator a hit spends a tenth of its time there, and SPIRV-Tools a fifth.
add_library(shadercache_allocator INTERFACE)
# A sanitizer brings its own.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  find_package(mimalloc CONFIG REQUIRED)
  target_link_libraries(shadercache_allocator INTERFACE mimalloc)
endif()

# The bundled runtime reads only what protoc of its own version writes.
if(SHADERCACHE_CLIENT_SOURCES AND NOT Protobuf_VERSION MATCHES "^3[.]21[.]12")
  message(WARNING "The client links shared libraries, since protobuf is not version 3.21.12.")
  set(SHADERCACHE_CLIENT_SOURCES "")
endif()
