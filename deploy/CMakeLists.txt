# What is installed, and the relocatable archive: `cpack --config build/CPackConfig.cmake`. The .deb
# leaves out the component "bundled".

set(programs shadercached shadercache-worker shadercache-optimiser shadercache-front-end
  shadercache-pipeline-builder)
set(client_libraries)
set(static_requires)
set(static_links "stdc++ m")
if(NOT SHADERCACHE_CLIENT_SOURCES)
  # Otherwise the client's own build installs these.
  list(APPEND programs shadercache)
  set(client_libraries shadercache_shared VkLayer_shadercache)
  install(TARGETS shadercache_static DESTINATION lib)
  set(static_requires "libnghttp2 protobuf openssl absl_statusor absl_flat_hash_map absl_str_format libzstd zlib")
endif()

# A driver that the worker loads may need a newer C++ runtime than ours, and a process can hold only
# one. So the host's comes first, and ours is for a host that has none.
set(search_path
  $ORIGIN/../lib/shadercache /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE} /usr/lib64 /usr/lib
  $ORIGIN/../lib/shadercache/runtime)
foreach(program IN LISTS programs)
  set_target_properties(${program} PROPERTIES INSTALL_RPATH "${search_path}")
  # The old kind of search path also serves the libraries' own dependencies.
  target_link_options(${program} PRIVATE LINKER:--disable-new-dtags)
endforeach()

foreach(library IN LISTS client_libraries)
  set_target_properties(${library} PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/shadercache")
  target_link_options(${library} PRIVATE LINKER:--disable-new-dtags)
endforeach()

install(TARGETS ${programs} ${client_libraries} RUNTIME_DEPENDENCY_SET libraries
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(TARGETS shadercache_pack DESTINATION lib)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/client/include/ DESTINATION include)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/vulkan ${PROJECT_BINARY_DIR}/share/shadercache
  DESTINATION share)
install(DIRECTORY monitoring DESTINATION share/shadercache)
foreach(program shadercache shadercached)
  install(FILES completion/shadercache.bash DESTINATION share/bash-completion/completions RENAME ${program})
endforeach()
install(FILES completion/shadercache.zsh DESTINATION share/zsh/vendor-completions RENAME _shadercache)
# In a folder of their own, so that they never stand in for the system's or a game's.
install(RUNTIME_DEPENDENCY_SET libraries
  DESTINATION lib/shadercache COMPONENT bundled
  PRE_EXCLUDE_REGEXES "^ld-linux" "^libshadercache" "^lib(c|m|dl|rt|pthread|resolv|vulkan|stdc\\+\\+|gcc_s)\\.so")
foreach(library libstdc++.so.6 libgcc_s.so.1)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${library}
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(REAL_PATH ${path} path)
  install(FILES ${path} DESTINATION lib/shadercache/runtime COMPONENT bundled RENAME ${library})
endforeach()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/proto/shadercache/v1
  DESTINATION share/shadercache/proto/shadercache)
install(FILES ${PROJECT_SOURCE_DIR}/CHANGELOG.md ${PROJECT_SOURCE_DIR}/LICENSE
  ${PROJECT_SOURCE_DIR}/README.md
  DESTINATION share/doc/shadercache)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/shadercache)
install(SCRIPT package/unlink_sources.cmake)

install(SCRIPT package/notices.cmake ALL_COMPONENTS)
# These are compiled in, or copied.
install(CODE [[copy_notices_of_packages(directx-headers-dev glslang-dev libcli11-dev libjs-chart.js
  libvulkan-dev libvulkan-volk-dev libxxhash-dev nlohmann-json3-dev spirv-headers spirv-tools)]])
if(SHADERCACHE_CLIENT_SOURCES)
  include(package/client_notices.cmake)
endif()
install(CODE [[
  file(GLOB_RECURSE carried "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/shadercache/*")
  copy_notices_of_libraries(${carried})]] COMPONENT bundled)
install(FILES ${PROJECT_SOURCE_DIR}/.tools/vkd3d/AUTHORS ${PROJECT_SOURCE_DIR}/.tools/vkd3d/COPYING
  DESTINATION share/doc/shadercache/third-party/vkd3d COMPONENT bundled OPTIONAL)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(shadercacheConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
configure_file(package/shadercacheConfig.cmake.in shadercacheConfig.cmake @ONLY)
install(FILES package/shadercacheShaders.cmake ${CMAKE_CURRENT_BINARY_DIR}/shadercacheConfig.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/shadercacheConfigVersion.cmake
  DESTINATION lib/cmake/shadercache)
foreach(package shadercache shadercache-pack shadercache-static)
  configure_file(package/${package}.pc.in ${package}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${package}.pc DESTINATION lib/pkgconfig)
endforeach()

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_FILE_NAME shadercache-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
