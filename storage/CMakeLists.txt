pkg_check_modules(rocksdb REQUIRED IMPORTED_TARGET rocksdb)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

shadercache_library(shadercache_storage
  SOURCES compression.cc database.cc format_version.cc ledger.cc store.cc
  PUBLIC shadercache_identity
  PRIVATE PkgConfig::rocksdb PkgConfig::zstd)
