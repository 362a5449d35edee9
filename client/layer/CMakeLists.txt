find_package(VulkanHeaders CONFIG REQUIRED)

add_library(VkLayer_shadercache MODULE
  device.cc instance.cc settings.cc shader_finder.cc shared_pipeline_cache.cc swap.cc)
target_link_libraries(VkLayer_shadercache PRIVATE shadercache_defaults Vulkan::Headers)
if(SHADERCACHE_CLIENT_ONLY)
  # It is loaded into games that may have another version of the shared library.
  target_link_libraries(VkLayer_shadercache PRIVATE shadercache_static)
else()
  target_link_libraries(VkLayer_shadercache PRIVATE shadercache_shared)
endif()
target_link_options(VkLayer_shadercache PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(VkLayer_shadercache PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${output}/lib)
configure_file(VkLayer_shadercache.json
  ${output}/share/vulkan/implicit_layer.d/VkLayer_shadercache.json COPYONLY)
