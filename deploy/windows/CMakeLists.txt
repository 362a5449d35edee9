# The client's zip for Windows: `cpack --config build/windows/CPackConfig.cmake`.

set(package ${PROJECT_SOURCE_DIR}/deploy/package)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/client/include/ DESTINATION include)
install(FILES ${PROJECT_SOURCE_DIR}/CHANGELOG.md ${PROJECT_SOURCE_DIR}/LICENSE
  ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/shadercache)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/shadercache)
install(SCRIPT ${package}/unlink_sources.cmake)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/client/examples/d3d12 ${PROJECT_SOURCE_DIR}/client/examples/vulkan
  DESTINATION share/doc/shadercache/examples)

include(${package}/client_notices.cmake)
install(SCRIPT ${package}/notices.cmake)
install(CODE [[copy_notices_of_packages(gcc-mingw-w64-base libcli11-dev libvulkan-dev libxxhash-dev
  mingw-w64-x86-64-dev nlohmann-json3-dev spirv-headers)
  copy_common_licences()]])

set(static_links "crypt32 ws2_32 pthread")
include(CMakePackageConfigHelpers)
write_basic_package_version_file(shadercacheConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
configure_file(${package}/shadercacheConfig.cmake.in shadercacheConfig.cmake @ONLY)
install(FILES ${package}/shadercacheShaders.cmake ${CMAKE_CURRENT_BINARY_DIR}/shadercacheConfig.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/shadercacheConfigVersion.cmake
  DESTINATION lib/cmake/shadercache)

set(CPACK_GENERATOR ZIP)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DIRECTORY ${SHADERCACHE_HOST_BUILD})
set(CPACK_PACKAGE_FILE_NAME shadercache-${PROJECT_VERSION}-windows-x64)
include(CPack)
