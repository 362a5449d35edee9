find_package(VulkanHeaders CONFIG REQUIRED)

# It is a user of the shared library like any other.
add_library(VkLayer_shadercache MODULE
  device.cc instance.cc settings.cc shader_finder.cc shared_pipeline_cache.cc swap.cc)
target_link_libraries(VkLayer_shadercache PRIVATE
  shadercache_defaults shadercache_shared Vulkan::Headers)
target_link_options(VkLayer_shadercache PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(VkLayer_shadercache PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
configure_file(VkLayer_shadercache.json
  ${PROJECT_BINARY_DIR}/share/vulkan/implicit_layer.d/VkLayer_shadercache.json COPYONLY)
