# The licences of the libraries that the client bundles.
foreach(library abseil boringssl nghttp2 protobuf zlib zstd)
  install(FILES ${SHADERCACHE_CLIENT_SOURCES}/${library}/debian/copyright
    DESTINATION share/doc/shadercache/third-party RENAME ${library}.txt)
endforeach()
