# This goes into the shared library too.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

shadercache_library(shadercache_process
  SOURCES channel.cc child_process.cc
  PUBLIC protobuf::libprotobuf)

pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
shadercache_library(shadercache_sandbox SOURCES sandbox.cc PRIVATE PkgConfig::seccomp)
