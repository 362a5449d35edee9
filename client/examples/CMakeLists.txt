# The example shaders as their front end leaves them: -Od neither optimises nor legalizes.
find_program(GLSLANG glslangValidator REQUIRED)
set(folder ${PROJECT_BINARY_DIR}/examples)
file(MAKE_DIRECTORY ${folder})
foreach(source blur.frag.hlsl record_scan.comp skinning.vert tone_map.frag)
  string(REPLACE ".hlsl" "" stem ${source})
  add_custom_command(
    OUTPUT ${folder}/${stem}.spv
    COMMAND ${GLSLANG} -V -Od -e main --quiet -o ${folder}/${stem}.spv
            ${CMAKE_CURRENT_SOURCE_DIR}/shaders/${source}
    DEPENDS shaders/${source})
  list(APPEND modules ${folder}/${stem}.spv)
endforeach()
add_custom_target(example_shaders ALL DEPENDS ${modules})
install(FILES ${modules} DESTINATION share/shadercache/examples)
