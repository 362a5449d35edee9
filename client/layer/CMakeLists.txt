shadercache_library(shadercache_recording
  SOURCES capture.cc ignored_state.cc object_table.cc outbox.cc recorder.cc settings.cc uploader.cc
  PUBLIC shadercache_engine shadercache_fossilize_writer shadercache_vulkan)

# It has a copy of the library, since a game may have another version of that.
add_library(VkLayer_shadercache MODULE
  device.cc fetched_caches.cc instance.cc session.cc shader_finder.cc shared_pipeline_cache.cc swap.cc)
target_link_libraries(VkLayer_shadercache PRIVATE shadercache_recording
  $<IF:$<BOOL:${SHADERCACHE_CLIENT_ONLY}>,shadercache_private_runtime,shadercache_lazy_descriptors>)

# A driver's compile takes a thousand times as long as any of this.
if(SHADERCACHE_CLIENT_ONLY)
  foreach(target VkLayer_shadercache shadercache_recording shadercache_fossilize_writer)
    target_compile_options(${target} PRIVATE -Os)
  endforeach()
endif()

# Older loaders take the first layer of a name whatever its architecture, so each has its own name.
set(suffix)
set(folder lib)
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  set(suffix _32)
  set(folder lib32)
endif()
math(EXPR bits "8 * ${CMAKE_SIZEOF_VOID_P}")
if(WIN32)
  set(folder bin)
  set(manifest_folder bin)
  set(library_path [[.\\VkLayer_shadercache.dll]])
else()
  set(manifest_folder share/vulkan/implicit_layer.d)
  set(library_path ../../../${folder}/libVkLayer_shadercache.so)
endif()
set_target_properties(VkLayer_shadercache PROPERTIES
  OUTPUT_NAME VkLayer_shadercache LIBRARY_OUTPUT_DIRECTORY ${output}/${folder})
shadercache_export_only(VkLayer_shadercache vkNegotiateLoaderLayerInterfaceVersion)
set(manifest ${output}/${manifest_folder}/VkLayer_shadercache${suffix}.json)
configure_file(VkLayer_shadercache.json.in ${manifest} @ONLY)
if(SHADERCACHE_CLIENT_ONLY)
  install(TARGETS VkLayer_shadercache DESTINATION ${folder})
  install(FILES ${manifest} DESTINATION ${manifest_folder})
endif()
