# A project of its own, as an engine's would be:
#   cmake -S . -B build -D CMAKE_PREFIX_PATH=WHERE_SHADERCACHE_IS && cmake --build build
#   build/squares build/shaders/squares.comp.spv
cmake_minimum_required(VERSION 3.21)
project(squares LANGUAGES CXX)

find_package(shadercache CONFIG REQUIRED)
find_package(Vulkan REQUIRED)

add_executable(squares squares.cc)
target_compile_features(squares PRIVATE cxx_std_20)
target_link_libraries(squares PRIVATE shadercache::shadercache Vulkan::Vulkan)
shadercache_add_shaders(squares SOURCES squares.comp PACK squares.pack)
