# A project of its own, as an engine's would be. On Linux, Direct3D 12 comes from libvkd3d.
#   cmake -S . -B build -D CMAKE_PREFIX_PATH=WHERE_SHADERCACHE_IS && cmake --build build
#   build/textured textured.vs.dxbc textured.ps.dxbc
cmake_minimum_required(VERSION 3.21)
project(textured LANGUAGES CXX)

find_package(shadercache CONFIG REQUIRED)

add_executable(textured textured.cc)
target_compile_features(textured PRIVATE cxx_std_20)
target_link_libraries(textured PRIVATE shadercache::shadercache)
if(WIN32)
  target_link_libraries(textured PRIVATE d3d12 dxgi)
  add_custom_command(TARGET textured POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_RUNTIME_DLLS:textured> $<TARGET_FILE_DIR:textured>)
else()
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(vkd3d REQUIRED IMPORTED_TARGET libvkd3d-utils)
  target_link_libraries(textured PRIVATE PkgConfig::vkd3d)
endif()
