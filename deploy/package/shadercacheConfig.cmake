# find_package(shadercache CONFIG) gives
#   shadercache::shadercache   the shared library
#   shadercache::command       the shadercache program
#   shadercache_add_shaders    a function that compiles a target's shaders through the cache
# and with COMPONENTS
#   pack     shadercache::pack, the pack reader alone, which needs zstd and zlib
#   static   shadercache::static, which needs the gRPC, protobuf and Abseil that it was built with

if(CMAKE_VERSION VERSION_LESS 3.21)
  set(shadercache_FOUND FALSE)
  set(shadercache_NOT_FOUND_MESSAGE "shadercache's package needs CMake 3.21")
  return()
endif()

include(CMakeFindDependencyMacro)
include("${CMAKE_CURRENT_LIST_DIR}/shadercacheShaders.cmake")
get_filename_component(_shadercache_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

function(_shadercache_import name kind file)
  if(TARGET shadercache::${name})
    return()
  endif()
  add_library(shadercache::${name} ${kind} IMPORTED)
  set_target_properties(shadercache::${name} PROPERTIES
    IMPORTED_LOCATION "${_shadercache_root}/lib/${file}"
    IMPORTED_LINK_INTERFACE_LANGUAGES CXX
    INTERFACE_INCLUDE_DIRECTORIES "${_shadercache_root}/include"
    INTERFACE_LINK_LIBRARIES "${ARGN}")
endfunction()

_shadercache_import(shadercache SHARED libshadercache.so.1)
if(NOT TARGET shadercache::command)
  add_executable(shadercache::command IMPORTED)
  set_target_properties(shadercache::command PROPERTIES
    IMPORTED_LOCATION "${_shadercache_root}/bin/shadercache")
endif()

foreach(_shadercache_component IN LISTS shadercache_FIND_COMPONENTS)
  if(NOT _shadercache_component MATCHES "^(pack|static)$")
    set(shadercache_FOUND FALSE)
    set(shadercache_NOT_FOUND_MESSAGE "its components are pack and static")
    return()
  endif()
  find_dependency(PkgConfig)
  pkg_check_modules(shadercache_packing REQUIRED QUIET IMPORTED_TARGET libzstd zlib)
  if(_shadercache_component STREQUAL "pack")
    _shadercache_import(pack STATIC libshadercache-pack.a PkgConfig::shadercache_packing stdc++)
  else()
    pkg_check_modules(shadercache_rpc REQUIRED QUIET IMPORTED_TARGET
      grpc++ protobuf libcrypto absl_statusor absl_flat_hash_map absl_str_format)
    _shadercache_import(static STATIC libshadercache.a
      PkgConfig::shadercache_packing PkgConfig::shadercache_rpc stdc++)
  endif()
endforeach()
