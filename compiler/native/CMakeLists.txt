find_package(SPIRV-Tools CONFIG REQUIRED)

set(device_tables ${PROJECT_BINARY_DIR}/generated/vulkan_device_tables.cc)
set_source_files_properties(${device_tables} PROPERTIES GENERATED ON)
shadercache_library(shadercache_native
  SOURCES builder.cc device.cc json_reader.cc object_set.cc shader_check.cc ${device_tables}
  PUBLIC shadercache_vulkan
  PRIVATE SPIRV-Headers::SPIRV-Headers SPIRV-Tools-static ${CMAKE_DL_LIBS})
add_dependencies(shadercache_native shadercache_vulkan)

# It keeps the system's allocator, since Mesa's shim for absent GPUs crashes with mimalloc.
add_executable(shadercache-pipeline-builder main.cc)
target_link_libraries(shadercache-pipeline-builder PRIVATE
  shadercache_native shadercache_process shadercache_sandbox)
