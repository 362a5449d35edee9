# Stands in for a game that makes every kind of pipeline.
file(GLOB sources CONFIGURE_DEPENDS shaders/shade.*)
set(folder ${CMAKE_CURRENT_BINARY_DIR}/shaders)
file(MAKE_DIRECTORY ${folder})
find_program(GLSLANG_VALIDATOR glslangValidator REQUIRED)
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  add_custom_command(OUTPUT ${folder}/${name}.spv
    COMMAND ${GLSLANG_VALIDATOR} --quiet --target-env vulkan1.2 ${source} -o ${folder}/${name}.spv
    DEPENDS ${source} shaders/common.glsl)
  list(APPEND modules ${folder}/${name}.spv)
endforeach()

add_executable(pipeline-game game_device.cc main.cc scene.cc ${modules})
target_link_libraries(pipeline-game PRIVATE
  shadercache_shared shadercache_test_device CLI11::CLI11 nlohmann_json::nlohmann_json)

add_library(hit_counter MODULE hit_counter.cc)
target_link_libraries(hit_counter PRIVATE shadercache_defaults Vulkan::Headers)
file(CONFIGURE OUTPUT hit_counter.json CONTENT [[
{"file_format_version": "1.2.0", "layer": {
  "name": "VK_LAYER_TEST_hit_counter", "type": "GLOBAL", "library_path": "./libhit_counter.so",
  "api_version": "1.4.0", "implementation_version": "1", "description": "Counts pipelines' hits"}}
]])
