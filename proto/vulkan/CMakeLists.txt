# Descriptions of Vulkan's objects, by tables that are generated from its registry.

# Set-up fetches newer headers than the system may have.
find_file(registry_file share/vulkan/registry/vk.xml NO_CACHE REQUIRED NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
  PATHS ${SHADERCACHE_CLIENT_SOURCES}/vulkan ENV VULKAN_SDK /usr/local /usr)
cmake_path(SET vulkan NORMALIZE ${registry_file}/../../../..)
find_file(spirv_grammar include/spirv/unified1/spirv.core.grammar.json NO_CACHE REQUIRED
  PATHS /usr/local /usr NO_CMAKE_FIND_ROOT_PATH)
find_program(PYTHON python3 PATHS /usr/bin REQUIRED NO_CMAKE_FIND_ROOT_PATH)

set(headers ${PROJECT_BINARY_DIR}/vulkan-headers)
file(MAKE_DIRECTORY ${headers})
foreach(name vk_video vulkan)
  file(CREATE_LINK ${vulkan}/include/${name} ${headers}/${name} SYMBOLIC)
endforeach()

set(structures ${generated}/vulkan_structures.cc)
set(device_tables ${generated}/vulkan_device_tables.cc)
add_custom_command(OUTPUT ${structures} ${device_tables}
  COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/generate.py ${registry_file}
          ${headers}/vulkan/vulkan_core.h ${spirv_grammar} ${structures} ${device_tables}
  DEPENDS generate.py ${registry_file})

shadercache_library(shadercache_vulkan
  SOURCES json_writer.cc key_features.cc structures.cc ${structures}
  PUBLIC shadercache_messages)
target_include_directories(shadercache_vulkan SYSTEM PUBLIC ${headers})
