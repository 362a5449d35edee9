# The client's tests, built for Windows. The Python tests in this folder run them under Wine, against
# the daemon of the Linux build.

block()
  set(CMAKE_UNITY_BUILD OFF)
  set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
  set(INSTALL_GTEST OFF CACHE BOOL "" FORCE)
  string(APPEND CMAKE_CXX_FLAGS " -w")
  set(CMAKE_CXX_FLAGS_RELEASE -O0)
  add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL SYSTEM)
endblock()
add_compile_options(-O0)

set(shared_tests background_calls blocking_calls driver_cache engine_hooks failover sync)
list(TRANSFORM shared_tests REPLACE ".+" "../client/\\0_test.cc")
set(support await files ports process programs)
list(TRANSFORM support REPLACE ".+" "../support/\\0.cc")
add_executable(client-tests ${shared_tests} ${support}
  command_test.cc direct3d_test.cc library_test.cc process_windows.cc shaders_windows.cc)
target_compile_definitions(client-tests PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  BUILD_DIR="${SHADERCACHE_HOST_BUILD}" COMMAND_PATH="${output}/bin/shadercache.exe")
target_link_libraries(client-tests PRIVATE
  shadercache_shared shadercache_admin_client gmock gtest_main d3d12 dxgi)

# The package's test builds it too, as the project of its own that it is.
add_executable(textured ${PROJECT_SOURCE_DIR}/client/examples/d3d12/textured.cc)
target_link_libraries(textured PRIVATE shadercache_defaults shadercache_shared d3d12 dxgi)

set(volk ${CMAKE_CURRENT_BINARY_DIR}/volk)
file(MAKE_DIRECTORY ${volk})
foreach(file vk_video volk.c volk.h vulkan)
  file(CREATE_LINK /usr/include/${file} ${volk}/${file} SYMBOLIC)
endforeach()
add_executable(layer-probe ../client/layer_probe.cc ../support/plain_device.cc ${volk}/volk.c)
target_include_directories(layer-probe SYSTEM PRIVATE ${volk})
target_compile_definitions(layer-probe PRIVATE VK_NO_PROTOTYPES)
target_link_libraries(layer-probe PRIVATE shadercache_defaults shadercache_headers)

add_executable(stand-in stand_in_compiler.cc)
target_link_libraries(stand-in PRIVATE shadercache_defaults)
target_link_options(stand-in PRIVATE -municode)
