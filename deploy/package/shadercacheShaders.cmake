# shadercache_add_shaders(TARGET SOURCES file...
#                         [OUTPUT_DIRECTORY folder] [PACK file]
#                         [OPTIONS option...] [GLSLANG_OPTIONS option...])
#
# Has the shaders compiled through the cache before TARGET is built. A source is SPIR-V if it ends in
# .spv, and otherwise goes through glslangValidator first. Each result is the source's path from the
# current source folder, or else its name, ending in .spv, in OUTPUT_DIRECTORY. That is shaders/ by
# default, and like PACK is taken from the current build folder. OPTIONS are those of
# `shadercache compile`.

cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

# Sets `name` to what a source's result is called, and `input` to the SPIR-V that the cache gets.
function(_shadercache_stage source folder)
  cmake_path(ABSOLUTE_PATH source NORMALIZE)
  cmake_path(IS_PREFIX CMAKE_CURRENT_SOURCE_DIR "${source}" is_below)
  if(is_below)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE name)
  else()
    cmake_path(GET source FILENAME name)
  endif()
  if(name MATCHES "\\.[sS][pP][vV]$")
    set(input "${folder}/${name}")
    set(make COMMAND "${CMAKE_COMMAND}" -E copy "${source}" "${input}")
  else()
    string(APPEND name .spv)
    set(input "${folder}/${name}")
    find_program(SHADERCACHE_GLSLANG NAMES glslangValidator glslang REQUIRED)
    # -Od leaves optimising and legalizing to the cache, which checks them.
    set(make COMMAND "${SHADERCACHE_GLSLANG}" -V -Od --quiet ${ARGN} --depfile "${input}.d"
                     -o "${input}" "${source}"
             DEPFILE "${input}.d")
  endif()
  cmake_path(GET input PARENT_PATH parent)
  add_custom_command(OUTPUT "${input}" DEPENDS "${source}" VERBATIM
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${parent}" ${make})
  set(name "${name}" PARENT_SCOPE)
  set(input "${input}" PARENT_SCOPE)
endfunction()

function(shadercache_add_shaders target)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "OUTPUT_DIRECTORY;PACK" "SOURCES;OPTIONS;GLSLANG_OPTIONS")
  if(DEFINED ARG_UNPARSED_ARGUMENTS OR NOT DEFINED ARG_SOURCES)
    message(FATAL_ERROR "usage: shadercache_add_shaders(TARGET SOURCES file... ...)")
  endif()
  if(NOT DEFINED ARG_OUTPUT_DIRECTORY)
    set(ARG_OUTPUT_DIRECTORY shaders)
  endif()
  cmake_path(ABSOLUTE_PATH ARG_OUTPUT_DIRECTORY BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

  # A folder for each list, so that a shader that has left the list is not packed.
  string(SHA1 call "${ARG_SOURCES};${ARG_OUTPUT_DIRECTORY}")
  string(SUBSTRING "${call}" 0 8 call)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.shaders/${call}")
  set(inputs)
  set(outputs)
  foreach(source IN LISTS ARG_SOURCES)
    _shadercache_stage("${source}" "${folder}" ${ARG_GLSLANG_OPTIONS})
    set(output "${ARG_OUTPUT_DIRECTORY}/${name}")
    if(output IN_LIST outputs)
      message(FATAL_ERROR "shadercache_add_shaders: two sources would both become ${output}")
    endif()
    add_custom_command(OUTPUT "${output}" DEPENDS "${input}" VERBATIM
      COMMAND shadercache::command compile ${ARG_OPTIONS} "${input}" -o "${output}")
    list(APPEND inputs "${input}")
    list(APPEND outputs "${output}")
  endforeach()
  if(DEFINED ARG_PACK)
    cmake_path(ABSOLUTE_PATH ARG_PACK BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    add_custom_command(OUTPUT "${ARG_PACK}" DEPENDS ${inputs} VERBATIM
      COMMAND shadercache::command pack --compress ${ARG_OPTIONS} "${folder}" -o "${ARG_PACK}")
    list(APPEND outputs "${ARG_PACK}")
  endif()
  add_custom_target(${target}_shaders_${call} DEPENDS ${outputs})
  add_dependencies(${target} ${target}_shaders_${call})
endfunction()

cmake_policy(POP)
